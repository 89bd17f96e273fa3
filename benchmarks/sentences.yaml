# Texts written and labelled by a language model for this project. A | marks each sentence's end.
# The rules were made on `develop`, and `held_out` was scored afterwards.
develop:
  en:
    - "Dr. Patel saw us at 9 a.m. on Monday.| She was kind."
    - "It cost $4.50, i.e. far too much.| Never again!"
    - "I bought apples, pears, etc. and went home.| They were sour."
    - "See fig. 3 and p. 12 for details.| Both are wrong."
    - "J. K. Rowling wrote it.| I read it twice."
    - "The U.S. edition is shorter.| Buy the other."
    - "\"Is it over?\" she asked.| It was not."
    - "He said, \"Go home.\"| We went."
    - "Wow!!!| That was awful?!| Yes."
    - "Well... maybe not.| I can't say."
    - "It began well...| Then came the ending."
    - "Visit www.example.com or mail help@example.org.| Nobody answers."
    - "Version 2.1.3 crashes.| Version 2.2 does too."
    - "the food was cold. |the waiter was rude. |never again."
    - "it was bad . |very bad ! |do not go ."
    - "Nice case.|The hinge broke.|Sent it back."
    - "We use ASP.NET and Node.js at work.| Both are slow."
    - "Pros:|\n- Light|\n- Cheap|\nCons:|\n- Loud"
    - "Steps:|\n1. Open the lid.|\n2. Add water.|\n3. Wait."
    - "To do|\n1) buy milk|\n2) call the bank"
    - "Fast delivery|\nGood price|\nWould buy again"
    - "The hotel stands at the end of a long road that winds through the\nhills, and the view from its terrace is worth the drive.| We met\nMaria there on the second evening."
    - "It was the first time that the orchestra had played outside of\nLondon, and the hall was full long before the doors were closed by\nMr. Evans.| Nobody left early."
    - "A title|\n\nThe first paragraph is here.| It has two sentences."
    - "I waited.|\nThey never came.|\nI left."
    - "I rate it 5.| My wife gives it 3."
    - "The answer was no.| We left."
    - "It is item no. 7 on the list.| Skip it."
    - "Loved it 😍| Will come back!"
    - "The plot (if you can call it that!) is thin.| The cast is fine."
    - "She works at Acme Inc. in St. Louis.| He does not."
    - "We moved to the U.K.| It rains a lot."
    - "Yahoo! was sold in 2017.| Few noticed."
    - "My Ph.D.'s topic was dull.| I finished anyway."
  de:
    - "Am 3. Oktober waren wir in Berlin.| Es regnete."
    - "Das war der 2. Versuch.| Er ging schief."
    - "Es gibt z. B. keinen Aufzug.| Das ist schade."
    - "Im 19. Jahrhundert war das anders.| Heute nicht."
    - "Das kostet ca. 20 Euro bzw. etwas mehr.| Zu teuer."
  fr:
    - "M. Dupont est arrivé tard.| Quel dommage !| Il pleuvait."
    - "« C'est fini ? » demanda-t-elle.| Non."
  es:
    - "¿Dónde está el Sr. García?| ¡No lo sé!| Se fue ayer."
  ru:
    - "Это было в 1999 г. в Москве.| Мы были рады."
  ur:
    - "یہ فلم بہت اچھی ہے۔| کہانی کمزور ہے۔| کیا آپ نے دیکھی؟"
  ar:
    - "هل الفندق جيد؟| نعم، إنه رائع.| سأعود إليه."
  hi:
    - "खाना अच्छा था।| सेवा धीमी थी।"
  zh:
    - "他说：“好。”|然后走了！|你呢？"
  ja:
    - "映画は良かった。|でも長すぎる！|また見たい。"
  th:
    - "อาหารอร่อยมากทุกจาน |พนักงานบริการช้าไปหน่อย |ราคาไม่แพงเท่าที่คิด"
    - "เด็ก ๆ ชอบสระว่ายน้ำของโรงแรม |ห้องพักราคา 900 บาทต่อคืน"
  am:
    - "ምግቡ ጥሩ ነው።| አገልግሎቱ ዘገምተኛ ነው።"
held_out:
  en:
    - "Mrs. Lee and Prof. Adams met at 6 p.m. in the lobby.| Neither was late."
    - "The battery lasts approx. 3.5 hours.| That is poor."
    - "Bring towels, soap, etc. because none are given.| The beds are fine."
    - "Flight no. 447 was delayed.| We slept on the floor."
    - "T. S. Eliot would have hated it.| So did I."
    - "The U.N. report came out in Jan. 2020.| It was ignored."
    - "\"Get out!\" he screamed at the screen.| I agreed."
    - "The sign read \"Closed.\"| We drove home."
    - "Really?!| You call that a sequel?| Shame!!"
    - "I thought... well, never mind.| It is fine."
    - "So much promise...| So little plot."
    - "The manual is at https://example.com/a.html?x=1.| It is useless."
    - "It scored 7.5 vs. 8.1 last year.| Prices rose 3.2%."
    - "ordered on monday. |came on friday. |box was crushed."
    - "the acting is fine , i suppose . |the script isn't . |why was it made ?"
    - "Lovely staff.|Dirty room.|Would not return."
    - "Open README.md or Amazon.com for the list.| It is long."
    - "What I liked:|\n* The pool|\n* The breakfast"
    - "Problems:|\n1. It overheats.|\n2. It rattles.|\n3. Support is rude."
    - "a) too small|\nb) too dear|\nc) too late"
    - "Comfortable seats|\nTerrible sound|\nFriendly staff"
    - "Although the novel opens slowly, with fifty pages on the history of\nthe family, it gathers pace once the youngest daughter leaves for\nParis.| The last chapter is superb."
    - "We ordered the set menu, which the waiter had praised at length, and\nI have to say that it was dull.| The wine, on the other hand, was\nexcellent and cheap."
    - "Verdict|\n\nA good phone.| A bad camera."
    - "It broke.|\nI called them.|\nNo answer."
    - "We were a party of 12.| They had a table for 8."
    - "I asked for a refund and they said no.| Avoid them."
    - "Best pizza in town 🍕| Go early!"
    - "The lead (remember him?) sleeps through it.| The dog is good."
    - "Smith & Co. sent it from Mt. Vernon.| It came broken."
    - "He has lived in the U.S.| She has not."
    - "Use a mild soap, e.g. Dove, on the cover.| Do not soak it."
    - "The C.E.O.'s letter was vague.| Shares fell."
    - "Great value|\nThe blender crushes ice in seconds and is easy to clean.| I use it daily."
  de:
    - "Wir kamen am 24. Dezember an.| Das Hotel war leer."
    - "Unser Zimmer lag im 4. Stock.| Der Lift war kaputt."
    - "Es fehlen u. a. Handtücher und Seife.| Nie wieder."
    - "Zum 50. Geburtstag gab es Sekt.| Danke dafür!"
    - "Dr. Müller kam ggf. zu spät.| Wir waren nur 5.| Das reichte."
  fr:
    - "Mme Martin a payé 20 € env. pour ce plat.| C'est trop !| Vraiment."
    - "Le film est long...| Mais quelle fin !"
  es:
    - "La Dra. Ruiz llegó tarde.| ¿Por qué?| Nadie lo sabe."
  ru:
    - "Номер чистый, т. е. всё хорошо.| Завтрак плохой!"
  ur:
    - "کھانا لذیذ تھا۔| عملہ بدتمیز تھا۔| ہم دوبارہ نہیں جائیں گے۔"
  ar:
    - "الغرفة نظيفة.| لماذا السعر مرتفع؟| لا أعرف."
  hi:
    - "फ़िल्म लंबी है।| क्या आपने देखी?| गाने अच्छे हैं।"
  zh:
    - "房间很干净。|早餐太差了！|还会再来吗？"
  ja:
    - "部屋は狭い。|「最高だ」と彼は言った。|本当？"
  th:
    - "หนังเรื่องนี้สนุกมาก |นักแสดงเล่นได้ดีทุกคน |ตอนจบน่าผิดหวัง"
    - "สินค้ามาถึงภายใน 2 วัน |กล่องบุบเล็กน้อยแต่ของไม่เสียหาย"
  am:
    - "ክፍሉ ንጹህ ነው።| ዋጋው ውድ ነው።"
