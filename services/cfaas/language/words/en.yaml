# English words, and the symbols of both languages.
# A key is what its phrases mean: terminals of grammar.lark, each with an optional value, joined
# by " + ". `verbs` get the regular endings, `nouns` their plurals, and `words` stand as written.
# SKIP is for words that cannot change a question's meaning. Never put a qualifier there.

verbs:
  UP: >-
    increase | raise | rise | boost | lift | hike | grow | add | bump | bump up | go up | climb |
    jump | improve | gain | ramp up | scale up | step up | push up | turn up | mark up | expand |
    surge | warm | dial up | top up
  DOWN: >-
    decrease | reduce | lower | cut | cut back | cut down | drop | fall | slash | trim | decline |
    shrink | go down | come down | dip | scale back | scale down | bring down | turn down |
    mark down | subtract | lose | cool | dial down | dial back | pull back | knock | shave
  SET: set | fix | pin | put | place | become | reach | hit | lock | freeze | mark | turn | push | bring
  CHANGE: change | adjust | move | shift | switch | swap | alter | vary | differ | convert | transfer |
    reallocate | redirect
  STOP: >-
    stop | turn off | switch off | shut off | shut down | cut off | cut out | disable | cancel |
    remove | eliminate | pause | halt | scrap | skip | suspend | kill | discontinue | zero out |
    get rid of | do away with | withdraw | withhold | axe | ditch | avoid | prevent | deactivate
  CONTRAST: compare
  MULTIPLY: multiply | scale
  DIVIDE: divide
  MATCH: match | track | follow | mirror
  UNDERCUT lt: undercut
  DISCOUNT: discount
  FACTOR 2: double
  FACTOR 3: triple | treble
  FACTOR 4: quadruple
  FACTOR 0.5: halve
  SET + CONCEPT price: charge
  EFFECT: affect | impact | influence | cost us | lose to | hurt | help | benefit
  FORECAST: forecast | predict | project
  IGNORE: ignore | disregard | mute
  YIELD sales units revenue: sell
  YIELD profit revenue: earn
  YIELD output: generate | produce
  MEASURE: spend | invest
  USE: >-
    use | run | send | send out | give | get | receive | see | offer | apply | enable | activate |
    turn on | switch on | launch | roll out | introduce | keep | hold | leave | stay | remain |
    implement | adopt | feature | start | resume
  SKIP: >-
    happen | pass | enact | occur | take place | make | take | show | tell | estimate | calculate | compute |
    simulate | look | look like | expect | want | like | know | wonder | try | decide | choose | go |
    measure | report | check | find out | work out | figure out | say | think | evaluate | assess |
    display | list | model | consider | need | manage | opt | end up | turn out | respond | react | perform | exist | come

nouns:
  UP: uplift | growth | markup | improvement | increment
  DOWN: reduction | markdown | loss
  EFFECT: effect | net effect | consequence
  FORECAST: prediction | projection | outlook
  MEASURE: >-
    spending | budget | ad | advert | advertising | investment | expenditure | campaign | setting |
    angle | rate | probability | chance | status
  ROWS: >-
    user | customer | client | shopper | buyer | visitor | subscriber | person | patient |
    participant | individual | household | row | record | case | store | shop | site | location |
    branch | market | area | region | city | state | country | period | group | segment
  THING: >-
    panel | solar panel | module | array | product | item | plant | farm | system | business |
    company | weather
  SKIP: value | level | amount | figure | result | outcome | difference | scenario | number
  SPAN h: hour | hr
  SPAN d: day
  SPAN w: week | wk
  SPAN mo: month
  SPAN q: quarter
  SPAN y: year | yr
  SPAN m: minute | min
  POINTS: point | percentage point | percent point | pt | ppt
  POINTS 0.01: basis point | bp
  UNIT usd: dollar | us dollar
  UNIT eur: euro
  UNIT money: buck
  UNIT money*0.01: cent
  UNIT degree: degree | deg
  UNIT kg: kg | kilogram | kilo
  UNIT kwh: kilowatt hour
  UNIT kw: kilowatt
  UNIT kw*1000: megawatt

words:
  IF: >-
    if | what if | suppose | supposing | imagine | let's say | what about | how about | had we |
    were we to | should we | in case | provided
  ASSUME: assuming | assume | given that
  WITH: with | w/ | via | thanks to | due to | as a result of
  WITH + NOT: without | w/o | absent | but for | in the absence of | were it not for | had it not been for
  IF + NOT: if not for | if it were not for | if it had not been for
  WHEN: when | whenever | while | once
  WHERE: where | whose | who | in which | for which | on which
  THAT: that | which
  AND: and | & | plus | as well as | along with | together with | combined with | but | then
  OR: or | nor
  COMMA: ', | ; | : | . | ? | ! | … | —'
  VERSUS: >-
    instead of | rather than | versus | vs | vs. | compared to | compared with | as opposed to |
    against | relative to | in place of | in comparison to | in comparison with
  ASK: what | how | how much | how many | by how much | whether
  WOULD: would | could | might | may be | may happen | can | 'd
  FUTURE: will | 'll | going to | going forward | in the future | future | from now on
  NOT: no | not | never | nobody | no one | none | neither
  EXCEPT: >-
    except | except for | excluding | exclude | other than | apart from | aside from | outside |
    outside of | all but | everywhere but | everyone but | non | leaving out | not including
  OTHER: other | remaining | the rest of | elsewhere
  TOO: also | too | as well
  ALL: all | all of | whole | entire | everywhere | across the board
  IN: in | for | among | amongst | during | within | across | throughout | inside
  "ON": "on"
  AT: at
  OVER gt: over
  TO: to | into | onto | up to | → | -> | = | ==
  BY: by
  OF: of
  FROM: from
  BETWEEN: between
  THROUGH: >-
    up to and including | until the end of | to the end of | through the end of |
    through | thru | until | till | up until | up through | as of | ~
  SINCE: >-
    since the start of | since the beginning of | from the start of | from the beginning of |
    since | starting | starting in | starting from | starting on | beginning | beginning in | on or after
  AFTER: after | following
  BEFORE: before | prior to | earlier than
  ONWARD: onward | onwards | and later | or later | and after | to date | to now | until now | so far
  DASH -1: "- | –"
  SIGN 1: +
  SIGN -1: minus | negative
  USE: ran | sent | gave | given | got | gotten | saw | seen | kept | held | left
  IS: is | are | was | were | be | been | being
  ARTICLE 1: a | an
  "OFF": "off"
  SET: frozen | brought | yes | true
  STOP: "false"
  UP: up | rose | risen | grew | grown | went up | gone up | upward | upwards | ↑
  DOWN: >-
    down | fell | fallen | shrank | shrunk | went down | gone down | came down | brought down | lost |
    downward | downwards | ↓
  UP adjective: >-
    more | higher | greater | bigger | larger | extra | additional | stronger | steeper | faster |
    deeper | better
  DOWN adjective: less | fewer | smaller | weaker | flatter | slower | worse
  UP + CONCEPT price: more expensive | pricier | dearer
  DOWN + CONCEPT price: cheaper | less expensive
  UP + CONCEPT temperature: warmer | hotter
  DOWN + CONCEPT temperature: cooler | colder
  UP + CONCEPT age: older
  DOWN + CONCEPT age: younger
  CONCEPT temperature + COMPARE gt: warmer than | hotter than
  CONCEPT temperature + COMPARE lt: cooler than | colder than
  CONCEPT age + COMPARE gt: older than
  CONCEPT age + COMPARE lt: younger than
  CONCEPT age: aged
  UNCHANGED: unchanged | constant | the same | as is | as it is | as it was | steady
  MULTIPLY: × | *
  MATCH: the same as | same as | in line with
  EFFECT: lost to
  MEASURE: spent
  YIELD sales units revenue: sold
  YIELD profit revenue: money
  CURRENT: >-
    current | actual | original | usual | normal | present | baseline | history | reality | now |
    existing | recorded | what it was | what it is | what happened | what actually happened |
    status quo | business as usual | doing nothing | it was | it is
  THAN: than
  COMPARE gt: >-
    above | more than | greater than | higher than | exceeds | exceed | exceeded | exceeding | >
  COMPARE gte: at least | no less than | not less than | at or above | >= | ≥
  COMPARE lt: below | under | less than | lower than | fewer than | <
  COMPARE lte: at most | no more than | not more than | at or below | <= | ≤
  COMPARE ne: "!= | ≠"
  OR_SO gte: or more | or above | or higher | or over | and above | and over | or older
  OR_SO lte: or less | or below | or lower | or under | and below | and under | or younger
  SUM: total | in total | sum | cumulative | combined | summed | altogether
  MEAN: average | mean | avg | on average
  GROUP: >-
    for each | broken down by | broken out by | break down by | break it down by | breakdown by |
    split by | grouped by | group by | separately for each
  PER: per | /
  EACH: each
  EVERY: every
  APIECE: per unit | apiece | per item
  PER + SPAN h: hourly
  PER + SPAN d: daily
  PER + SPAN w: weekly
  PER + SPAN mo: monthly
  PER + SPAN q: quarterly
  PER + SPAN y: yearly | annual | annually
  GROUP + SPAN h: hour by hour
  GROUP + SPAN d: day by day
  GROUP + SPAN w: week by week
  GROUP + SPAN mo: month by month
  GROUP + SPAN q: quarter by quarter
  GROUP + SPAN y: year by year
  LAST: last | previous
  RECENT: the last | past | this past | recent | most recent | latest | trailing | final
  FIRST: first
  NEXT: next | coming | upcoming | the following | this coming
  AHEAD: ahead | out
  THIS: this
  NEXT + SPAN d: tomorrow
  THIS + SPAN d: today
  LAST + SPAN d: yesterday
  YEARS_AGO 0: this year | year to date | ytd
  LAST_YEAR: last year
  ALL_YEAR: all year | all year round | all year long | year round | whole year | entire year | full year
  NO_DATES: spring | summer | autumn | winter | weekend | weekends | weekdays
  SPAN h: h
  SPAN d: d
  SPAN w: w
  SPAN mo: mo
  SPAN step: step | steps
  NUMBER 2 + SPAN w: fortnight
  NUMBER 10 + SPAN y: decade
  MONTH 1: january | jan
  MONTH 2: february | feb
  MONTH 3: march | mar
  MONTH 4: april | apr
  MONTH 5: may
  MONTH 6: june | jun
  MONTH 7: july | jul
  MONTH 8: august | aug
  MONTH 9: september | sep | sept
  MONTH 10: october | oct
  MONTH 11: november | nov
  MONTH 12: december | dec
  QUARTER 1: first quarter | 1st quarter
  QUARTER 2: second quarter | 2nd quarter
  QUARTER 3: third quarter | 3rd quarter
  QUARTER 4: fourth quarter | 4th quarter | the last quarter of | final quarter of
  HALF_YEAR 1: h1 | first half | first half of the year
  HALF_YEAR 2: h2 | second half | second half of the year
  NUMBER 0: zero | nothing | nil
  NUMBER 1: one
  NUMBER 2: two
  NUMBER 3: three
  NUMBER 4: four
  NUMBER 5: five
  NUMBER 6: six
  NUMBER 7: seven
  NUMBER 8: eight
  NUMBER 9: nine
  NUMBER 10: ten
  NUMBER 11: eleven
  NUMBER 12: twelve
  NUMBER 13: thirteen
  NUMBER 14: fourteen
  NUMBER 15: fifteen
  NUMBER 16: sixteen
  NUMBER 17: seventeen
  NUMBER 18: eighteen
  NUMBER 19: nineteen
  TENS 20: twenty
  TENS 30: thirty
  TENS 40: forty
  TENS 50: fifty
  TENS 60: sixty
  TENS 70: seventy
  TENS 80: eighty
  TENS 90: ninety
  AND_HALF: and a half
  MAGNITUDE 100: hundred
  MAGNITUDE 1e3: thousand | k | grand
  MAGNITUDE 1e6: million | mn
  MAGNITUDE 1e9: billion | bn
  FRACTION 0.5: half | a half | one half | half a | half an | half as much
  TO + FRACTION 0.5: in half
  FRACTION 0.3333333333333333: a third | one third
  FRACTION 0.6666666666666666: two thirds
  FRACTION 0.25: a quarter | one quarter
  BY + FRACTION 0.75: by three quarters
  TO + FRACTION 0.75: to three quarters
  FRACTION 0.2: a fifth | one fifth
  FRACTION 0.1: a tenth | one tenth
  FACTOR 2: twice | twofold
  FACTOR 3: threefold
  FACTOR 10: tenfold
  FACTOR_OF: a factor of
  TIMES: times | x | fold
  PERCENT: "% | percent | per cent | percentage | pct"
  POINTS: pp
  UNIT usd: $ | usd | us$
  UNIT cny: ¥ | yuan | rmb | cny
  UNIT eur: € | eur
  UNIT gbp: £ | gbp
  UNIT degree: °
  UNIT celsius: c | °c | celsius | degrees c | degree c | deg c | degc | degrees celsius | degree celsius
  UNIT fahrenheit: f | °f | fahrenheit | degrees f | degrees fahrenheit
  UNIT kwh: kwh
  UNIT kwh*1000: mwh
  UNIT kw: kw
  UNIT kw*1000: mw
  UNIT m/s: m/s | metres per second | meters per second
  ROWS: people | those | times when
  SKIP: >-
    the | we | i | me | us | our | my | you | they | them | their | it | its | there | 's | 've |
    're | ' | has | have | had | having | do | does | did | done | doing |
    made | took | taken | shown | went | gone |
    came | struck | took place | taken place | chose | chosen | please | pls | hey | hi | hello | ok | okay | thanks | thank you |
    curious | quick question | question | boss | team | goes | going | flat | maybe | perhaps |
    probably | these | otherwise | hypothetically | even | some | somehow | back | just | only | simply | exactly |
    about | around | roughly | approximately | actually | really | instead | still | already | ever |
    any | always | everyone | everybody | everything | overall |
    entirely | completely | at all | all the time | at all times | at the same time | simultaneously |
    both | different | differently | as | as much | as high | much | so | likely | another | further |
    equal | equals | old | all else equal | all else being equal | other things equal | freshly |
    counterfactual | counterfactually | breakdown | separately | respectively | ( | ) | " | “ | ”

# Names for one thing. A spec that uses one gets the others; ~ marks a loose one, which gives none.
synonyms:
  price: price | pricing | selling price | unit price
  discount: discount
  temperature: temperature | temp | air temperature | temp air | ambient temperature
  sales: sales
  units: units | units sold | unit sales | sales volume | quantity | ~sales | ~volume | ~demand
  revenue: revenue | turnover | ~sales
  profit: profit | ~earnings
  cost: cost
  output: >-
    output | generation | production | power | energy | power output | energy output |
    electricity | solar output | solar power | solar generation | power generation | yield
  competitor price: competitor price | rival price | competitor's price | rival's price | competition
  module temperature: module temp | module temperature | panel temperature | cell temperature
  wind speed: wind speed
  tilt: tilt
  age: age
  income: income
  email: email | e mail
  advertising: ad spend | advertising | ads | advertising spend | ad budget
  tv: tv | television
  signups: signups | sign ups | registrations
  holiday: holiday
  workday: workingday | working day | workday
  store: store | shop
  region: region
  city: city
  state: state
  country: country
  north: north | northern
  south: south | southern
  east: east | eastern
  west: west | western
  wash: wash | washed | clean | after wash
  dirty: dirty | unwashed | soiled | uncleaned
  storm: storm
  typhoon: typhoon
  hurricane: hurricane
  strike: strike
  outage: outage
  promotion: promotion | promo
  pandemic: pandemic

# How `render` says a question.
sentences:
  ask: what would {} be
  result: the result
  sum: total {}
  mean: average {}
  if: if {}
  versus: compared with {}
  without: there were no {}
  ignore: ignoring {}
  set: "{} were set to {}"
  up: "{} rose by {}"
  down: "{} fell by {}"
  scale: "{} were multiplied by {}"
  formula =: "{0} matched {1}"
  formula *: "{0} were set to {2} times {1}"
  formula +: "{0} were {2} above {1}"
  formula -: "{0} were {2} below {1}"
  between: from {} to {}
  since: since {}
  until: until {}
  step: step {}
  where is: where {} is {}
  where ne: where {} is not {}
  where gt: where {} is above {}
  where gte: where {} is at least {}
  where lt: where {} is below {}
  where lte: where {} is at most {}
  horizon: in the next {} {}
  every: per {} {}
  group: by {}
  span step: steps
  span m: minutes
  span h: hours
  span d: days
  span w: weeks
  span mo: months
  span y: years
  and: " and "
  or: " or "
  comma: ", "
  end: "?"
