// The finding or the test that is followed: its samples, and what the change did to one of them.

const followedFinding = () => index.findings[state.get("finding") - 1];

function followedTest() {
  const key = followedFinding()?.test ?? state.get("test");
  return index.tests.find((test) => test.key === key);
}

/** The ranks of the samples behind what is followed, failures first. */
function evidence() {
  const test = followedTest();
  return test ? [...test.failed, ...test.passed] : followedFinding()?.samples;
}

function outcomeBadge(row) {
  const test = followedTest();
  if (test?.failed.includes(row.rank)) return badge("worse", test.words[0]);
  return test?.passed.includes(row.rank) && badge("", test.words[1]);
}

/** Without `row`, it opens the test's first failure. */
function testLink(test, row, title = test.id) {
  const changes = () => ({ ...afresh(), test: test.key, sample: row?.id });
  return link(make("a", { title: test.result }, title), changes);
}

const separated = (parts) => parts.flatMap((part, place) => (place ? [", ", part] : part));

function drawFollowing(element) {
  const [finding, test, ranks] = [followedFinding(), followedTest(), evidence()];
  element.hidden = !ranks;
  if (!ranks) return fill(element);
  const held = ranks.filter((rank) => byRank.has(rank)).length;
  const variants = index.tests.filter((one) => one !== test && one.id === test?.id);
  const [key, rank] = finding?.example ?? [];
  const example = byRank.has(rank) &&
    testLink(index.tests.find((one) => one.key === key), byRank.get(rank), "Open its example");
  const showAll = () => {
    choose({ finding: "", test: "" }, "step");
    $("address").focus({ preventScroll: true });
  };
  fill(element,
    make("button", { type: "button", onclick: showAll }, "Show all"),
    finding && make("p", {}, make("b", {}, `Finding ${state.get("finding")}: `), finding.claim, " ", example),
    test && make("p", {}, make("b", {}, "Test ", make("code", {}, test.id), ": "), test.result),
    held < ranks.length && make("p", {}, `This page holds ${held} of these ${counted(ranks.length, index.noun)}.`),
    variants.length && make("p", { class: "muted" }, "Other variants: ",
      separated(variants.map((one) => testLink(one, null, one.variant)))));
}

/** `sides` are the original and the changed input, as the viewer shows them, and anything more. */
function changePanel(row, sample, sides) {
  const test = followedTest();
  if (!outcomeBadge(row)) return null;
  const change = changeOf(sample);
  const verdict = `This ${index.noun} ${test.words[test.failed.includes(row.rank) ? 0 : 1]}.`;
  const control = test.control && change?.controlFails != null &&
    ` The control (${test.control}) ${test.words[change.controlFails ? 0 : 1]}.`;
  const side = (title, place) => make("div", {},
    make("h4", {}, `${title}: `, make("span", { class: "answer" }, change.answers[place])), sides?.[place]);
  return make("div", { class: "change" },
    make("p", {}, make("b", {}, verdict), control, !change && ` The run did not keep its changed ${index.noun}.`),
    change && make("div", { class: "sides" }, side("Original", 0), side("Changed", 1), sides?.slice(2)),
    change?.remark && make("p", { class: "muted" }, change.remark));
}

const changeOf = (sample) => sample.changes[followedTest()?.key];

function failedTests(row) {
  const failed = index.tests.filter((test) => test.isFailed && test.failed.includes(row.rank));
  const firsts = failed.filter((test) => test === failed.find((one) => one.id === test.id));
  return firsts.length && make("p", { class: "muted failed-tests" }, "Fails the tests: ",
    separated(firsts.map((test) => testLink(test, row))));
}

