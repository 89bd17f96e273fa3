"""Tiny seeded BERT models in Hugging Face folders, made with no download."""

import string

import torch
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    BertConfig,
    BertForQuestionAnswering,
    BertForSequenceClassification,
    BertModel,
    BertTokenizer,
)

from attriscope.lightning_modules.text.model import as_input

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
# Each of these is one token. Any other word is spelt out a letter at a time.
WORDS = (
    "the an and or but of in on at to is was were are it this that not very with for by from "
    "film story plot acting music ending good great fine bad dull awful who what when where "
    "which how many river city bridge built year people long old new one two three sentence"
)


def tiny_tokenizer(max_tokens=128):
    characters = string.ascii_lowercase + string.digits
    pieces = [*SPECIAL, *characters, *string.punctuation, *WORDS.split()]
    pieces += [f"##{character}" for character in characters]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    return BertTokenizer(vocab=vocabulary, model_max_length=max_tokens)


def _save(folder, architecture, max_tokens, seed, **options):
    tokenizer = tiny_tokenizer(max_tokens)
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=max_tokens,
        **{"initializer_range": 0.3, **options},  # Wide, so that the output depends on the text.
    )
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        architecture(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def tiny_classifier(folder, labels=("negative", "positive"), max_tokens=128, seed=0):
    id2label = dict(enumerate(labels))
    return _save(folder, BertForSequenceClassification, max_tokens, seed, id2label=id2label)


def tiny_question_answerer(folder, max_tokens=128, seed=0):
    return _save(folder, BertForQuestionAnswering, max_tokens, seed)


def tiny_encoder(folder, max_tokens=128, seed=0):
    """No head, and weights narrow enough to learn from."""
    return _save(folder, BertModel, max_tokens, seed, initializer_range=0.05)


def tiny_network(kind="bert", head=AutoModelForSequenceClassification, **options):
    """In memory, for `tiny_tokenizer`."""
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = AutoConfig.for_model(
        kind,
        vocab_size=len(tiny_tokenizer()),
        intermediate_size=32,
        initializer_range=0.3,
        pad_token_id=0,
        **sizes,
        **options,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return head.from_config(config).eval()


def predict_texts(model, texts, question=""):
    return model.answer([as_input(text, question) for text in texts]).outputs
