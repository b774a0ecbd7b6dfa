# English words, and the symbols of both languages.
# A key is what its phrases mean: terminals of grammar.lark, each with an optional value, joined
# by " + ". `verbs` get the regular endings, `nouns` their plurals, and `words` stand as written.
# SKIP is for words that cannot change a question's meaning. Never put a qualifier there.

verbs:
  UP: >-
    raise | grow | add | go up | climb | improve | ramp up | scale up | step up | push up |
    turn up | expand | warm | dial up | top up | bump up | up | raise up | beef up | pump up |
    crank up | soar | shoot up | pick up | lengthen | extend | widen | hire | upgrade |
    strengthen | lift | rise | increase | hike | bump | jump | spike | surge | gain | boost |
    tack on | throw in | inflate | jack up | nudge up | mark up | build up | double down on |
    deepen | heat up | warm up | speed up | accelerate | gain back | recover | lift up |
    outperform | rebound | edge up | tick up | creep up | shot up | improve on | ramp | dial |
    crank | juice up | bolster | amplify | enlarge | heighten | elevate | escalate | intensify |
    prolong | stretch | pad | upsize | lift off | soup up | brighten | thicken | swell | balloon |
    rocket | skyrocket | mushroom | leap
  DOWN: >-
    reduce | lower | cut back | cut down | slash | trim | shrink | go down | come down |
    scale back | scale down | bring down | turn down | mark down | subtract | lose | cool |
    dial down | dial back | pull back | knock | shave | sink | plunge | tank | crash | collapse |
    taper | shorten | narrow | ease | slide | slip | plummet | lag | underperform | tumble | save |
    weaken | curb | drop | dip | decline | fall | cut | decrease | slump | knock off | take off |
    shave off | nudge down | wind down | cool down | slow down | throttle | thin out | downsize |
    lay off | deflate | erode | lessen | dampen | undershoot | edge down | tick down | drop off |
    fall off | pare | pare back | rein in | cut back on | pull back on | worsen | suffer | sag |
    soften | dwindle | deteriorate | diminish | contract by | retreat | recede | nosedive |
    crater | dive | chop | prune | squeeze | tighten | clip | dock | lighten | chill | decelerate |
    stumble | wane | dim
  SET: >-
    set | fix | pin | put | place | become | reach | hit | lock | freeze | mark | turn | push |
    bring | standardize | standardise | run at | hold at
  CHANGE: >-
    change | adjust | move | shift | switch | swap | alter | vary | differ | convert | transfer |
    reallocate | redirect | migrate | flip | bump over | reassign | divert | redeploy | reprice |
    revise | tweak | modify | tune | reset | fluctuate | behave | replace | exchange | downgrade
  STOP: >-
    stop | turn off | switch off | shut off | shut down | cut off | cut out | disable | cancel |
    remove | eliminate | pause | halt | scrap | skip | suspend | kill | discontinue | zero out |
    get rid of | do away with | withdraw | withhold | axe | ditch | avoid | deactivate | end |
    pull | quit | cease | drop out | go dark on | shut | waive | abolish | take away | phase out |
    zero | rip out | sunset | retire | ban | forgo | abandon | mothball | strip | strip out |
    wipe out | turn down to zero | stop running | stop sending | stop offering | stop doing |
    take out | give up | block | bin | junk | nix | shelve | freeze out | unplug | power down |
    deprecate | revoke | rescind | forfeit | omit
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
  EFFECT: >-
    affect | bring in | drive | matter | prevent | pay off | impact | translate to |
    translate into | cost me | move the needle on | mean for | gain from | help | hurt | harm |
    dent | erode away | cannibalize | cannibalise
  FORECAST: forecast | predict | project
  IGNORE: ignore | disregard | mute
  YIELD sales units revenue: sell | shift out
  YIELD profit revenue: earn
  YIELD output: generate | produce
  USE: >-
    use | run | send | send out | give | get | receive | see | offer | apply | enable | activate |
    turn on | switch on | launch | roll out | introduce | keep | hold | leave | stay | remain |
    implement | adopt | feature | start | resume | grant | provide | deliver | mail | call |
    contact | enroll | enrol | assign | schedule | book | operate | open | go with | pick |
    maintain | carry | continue | buy | pay | hand out | put on | go on | promote | sign up for |
    subscribe to | join | attend | install | deploy | stock | staff up | host | show up | include |
    extend to | award | assign to | serve up | push out | blast | text | ship | air | place on |
    put in place | bring back | restore | reinstate | go ahead with | stick with | stick to |
    opt for | commit to | qualify for | default to | honor | honour | enforce | impose | mandate |
    institute | trial | pilot | reach out to | follow up with | notify | message | nudge | invite |
    onboard | train | put through | equip | fit | supply | feed | source from | buy from |
    order from | rely upon | lean on | wear | take up | redeem | accept | own | visit with |
    experience with | suffer from | undergo | complete with | add on | release | sign | force |
    select | switch everyone
  EFFECT + LOST: cost us | lose to | miss out on | lose because of | miss
  MEASURE spend: spend
  MEASURE invest: invest | pour | allot
  FILLER: >-
    assume to | intend | imagine to | seem | appear | talk | help me | let | give me | give us |
    show me | tell me | pull up | break out | analyze | analyse | review | understand | get me |
    land | come in | come out | come to | amount to | stand | do | fare | play out | pan out |
    work | expect to | anticipate | face | experience | handle | serve | log | total up |
    add up to | result in | lead to | plan | estimate | report | model | view | chart | propose |
    pitch | float | debate | discuss | argue | believe | suspect | reckon | feel | hear | notice |
    note | mention | remind | remember | hope | wish | prefer | insist | plan on | plan to |
    think about | think of | look at | look into | dig into | dig in | drill into |
    walk me through | run the numbers | run the numbers on | run me | crunch | figure | quantify |
    gauge | size up | determine | identify | find | verify | confirm | investigate | examine |
    inspect | study | summarize | summarise | describe | outline | provide me | share with me |
    send me | fetch | grab | plot | graph | print | draw | lay out | break down | slice |
    tabulate | build | create | design | draft | come up with | put together | prepare | write |
    define | derive | pretend | envision | picture | bother | care | sit | settle | wind up |
    shake out | stack up | finish | end with | arrive | go ahead | proceed | begin to | tend |
    tend to | used to | bring us | book in | observe | register | post | clock | rack up |
    pull in | take in | collect | capture | attract | win | count on | approve | agree | announce |
    talk about | chat | budget for | brace for | bear | involve | entail | imply | represent |
    reflect | relate | pertain | happen | enact | occur | take place | make | take | show | tell |
    calculate | compute | simulate | look | look like | expect | want | like | know | wonder |
    decide | choose | go | measure | check | find out | work out | figure out | say | think |
    evaluate | assess | display | consider | manage | opt | end up | turn out | perform | exist |
    come | sweeten | love | enjoy | appreciate | realize | realise | learn | discover | prove |
    speak | comment | watch | listen | forget | bet | judge | attempt | ensure | make sure | seek |
    assume away | develop | evolve | progress | unfold | manage to | contain | refer | connect |
    deal | play | act | function | allow | let us | admit | promise | blame | live | break |
    reside
  TRY: try | test | sweep | try out
  PASS: pass | pass on | pass along | pass through
  REPEAT: repeat | replicate | rerun | copy | reuse
  WHY: >-
    explain | account for | diagnose | bridge | decompose | unpack | reconcile |
    attribute the change in
  GOAL max: maximize | maximise | max out
  GOAL min: minimize | minimise
  BEST: optimize | optimise | recommend | suggest
  SPLIT: >-
    split | allocate | distribute | spread | divide up | divvy up | rebalance | apportion |
    share out
  NEED: need | require
  TARGET: target | prioritize | prioritise | go after | focus on | aim for | achieve | aim at
  RESPOND: respond | react | benefit
  RANK: rank | sort | score | order by
  EXPLORE: explore | scan
  ROI: contribute | pay back | return | attribute | credit to
  ACCURACY: back test | validate | cross validate | trust | rely on
  CAPACITY: cap | limit | restrict | afford
  FLOOR: floor
  SPLIT + IN: divide among | divide between

nouns:
  UP: uplift | growth | markup | improvement
  DOWN: reduction | markdown | loss | shortfall | slowdown
  EFFECT: >-
    effect | net effect | consequence | treatment effect | causal effect | hit to | uplift from |
    lift from | payoff | benefit of | implication
  FORECAST: prediction | projection | outlook
  MEASURE: >-
    investment | campaign | angle | status | setting | program | programme | setpoint | set point |
    price point | ad | advert
  ROWS: >-
    user | customer | client | shopper | buyer | visitor | subscriber | person | patient |
    participant | household | row | case | store | shop | site | location | branch | market |
    area | region | city | state | country | period | group | segment | account | cohort |
    subgroup | hotel | outlet | clinic | station | restaurant | warehouse | building | facility |
    folk | guy | anyone | anybody | someone | somebody | consumer | purchaser | recipient |
    respondent | profile | audience | one of them | zone | district | territory | venue |
    property | office | department
  THING: >-
    panel | solar panel | module | array | product | item | plant | farm | system | business |
    company | weather | sku | brand | chain | network | portfolio | fleet | factory |
    weather condition | operation | shop floor
  SPAN h: hour | hr
  SPAN d: day
  SPAN w: week | wk
  SPAN mo: month
  SPAN q: quarter
  SPAN y: year | yr
  SPAN m: minute
  POINTS: point | percentage point | percent point | pt | ppt
  POINTS 0.01: basis point | bp
  UNIT usd: dollar | us dollar
  UNIT eur: euro
  UNIT money: buck
  UNIT money*0.01: cent | penny | pence
  UNIT degree: degree | deg
  UNIT kg: kg | kilogram | kilo
  UNIT kwh: kilowatt hour
  UNIT kw: kilowatt
  UNIT kw*1000: megawatt
  MEASURE spend: spending | expenditure
  BUDGET: budget
  RATE: rate | probability | chance | likelihood | odds | proportion | risk
  CHANNELS: channel | media channel | marketing channel | ad channel | platform | medium
  LEVERS: lever | knob | driver we control | action | option | control
  RULES: >-
    policy | rule | targeting rule | targeting policy | targeting strategy | decision rule |
    decision tree
  WHY: reason | cause | root cause | explanation | factor | driver
  ROI: >-
    roi | roas | romi | return on investment | return on ad spend | marginal roi |
    marginal return | contribution | payback | sensitivity | efficiency | effectiveness |
    attribution
  ACCURACY: accuracy | forecast error | error | mape | mae | track record | reliability | backtest
  ORIGINS: origin | fold | cutoff | cut off point | window | starting point | start date
  STRIDE: step of | steps of | increment | increments of | interval | intervals of
  SPLIT: allocation | mix | media mix
  UNUSUAL: anomaly | outlier
  UNIT mm: mm | millimetre | millimeter
  UNIT mm*10: cm | centimetre | centimeter
  UNIT km: km | kilometre | kilometer
  UNIT kg*1000: tonne
  UNIT gbp: pound | quid
  SPAN s: second | sec
  WEEKDAY mon: monday
  WEEKDAY tue: tuesday
  WEEKDAY wed: wednesday
  WEEKDAY thu: thursday
  WEEKDAY fri: friday
  WEEKDAY sat: saturday
  WEEKDAY sun: sunday
  WEEKDAY sat sun: weekend
  WEEKDAY mon tue wed thu fri: weekday
  DAYPART 6-12: morning
  DAYPART 12-18: afternoon
  DAYPART 18-22: evening
  DAYPART 22-6: night
  SEASON 3: spring
  SEASON 6: summer
  SEASON 9: autumn
  SEASON 12: winter
  ROWS some: >-
    member | student | employee | lead | prospect | guest | applicant | borrower | rider | player |
    tenant | donor | worker | shipment | order | parcel | delivery | package | load | route |
    trip | ride | flight | loan | claim | ticket | transaction | booking | appointment | visit |
    session | listing | vehicle | batch | invoice | application | policyholder | household member |
    pupil | resident | passenger | caller | field plot | animal | job run
  ROI demand: elasticity
  FILLER noun: >-
    data | table | history of | thing | stuff | idea | sense | way | time | performance | kind |
    type | size | overview | summary | analysis | count | total number | approach | strategy |
    question | case where | situation | basis | outlook for | trend | term | boss | manager | cfo |
    ceo | cmo | coo | vp | director | board | exec | executive | leadership | management |
    finance | ops | operations | analyst | colleague | stakeholder | meeting | deck | slide deck |
    presentation | memo | email thread | proposal | suggestion | recommendation | thought |
    hypothesis | assumption | experiment | simulation | exercise | calculation | projection line |
    guess | read | take on | answer | detail | insight | info | information | context |
    background | world | universe | condition | circumstance | respect | regard | purpose | sake |
    point of view | perspective | matter of | issue | problem | story | deal with | range |
    lineup | catalog | catalogue | assortment | base | customer base | user base |
    book of business | dataset | data set | sample | population | history table | grid | matrix |
    curve | ladder | list | ranking | line | bottom line | top line | upside | downside | damage |
    net result | delta | variance | movement | magnitude | extent | degree of | tradeoff |
    trade off | comparison | version | variant | alternative | choice | decision | move on |
    step change | horizon | lead time | timeframe | time frame | moment | rest | bit | lot |
    street | road | shelf | market place | tally | stat | statistic | metric | kpi | job |
    run rate | piece | part | portion | contributor | gap | swing | volume | gm | md | cto | cro |
    head office | hq | owner | founder | partner | investor | auditor | regulator | vendor rep |
    agency | consultant | planner | controller | supervisor | foreman | engineer | scientist |
    procurement | purchasing | sales team | marketing team | pricing team | product team |
    growth team | committee | leadership team | friend | case study | use case | thing to do |
    method | tactic | initiative | project plan | effort | push back | concern | worry | doubt |
    hunch | theory | belief | rumor | rumour | news | update | note to self | ask | favor |
    favour | request | task | goal post | baseline case | base case | benchmark | readout |
    rundown | recap | snapshot | dashboard | spreadsheet | sheet | export | output table | column |
    field | variable | input | parameter | combination | combo | configuration | config | setup |
    set up | package deal | material | ingredient | equipment | machine setting | process |
    procedure | practice | routine | service level | experience level | fact | mind | advice |
    opinion | evidence | proof | truth | solution | direction | path | concept | example |
    instance | subject | topic | aspect | element | possibility | advantage | relationship | link |
    connection | trouble | challenge | argument | discussion | conversation | decision maker |
    chief | head of sales | leader | president | organization | organisation | firm | corporation |
    industry | activity | behavior | behaviour | reaction | shape | pattern | structure | form |
    position | standing | success | total effect size | ballpark figure | rough idea |
    expectation | visibility | clarity | length
  DEPTH: level deep | deep | depth | layer | split deep
  FILLER: value | level | amount | result | outcome | scenario

words:
  IF: >-
    if | what if | suppose | supposing | imagine | let's say | what about | how about | had we |
    were we to | in case | provided | say we | say that | lets say | what happens when |
    in the event that | what would happen when | in a world where | in a world with |
    in a scenario where | in a scenario with | in the scenario where | hypothetically if | as if |
    assuming that we | what would it look like if | what does it look like if | if only
  ASSUME: assuming | assume | given that
  WITH: >-
    with | w/ | via | thanks to | due to | as a result of | because of | given |
    under the assumption that | by way of | on account of | owing to | through the use of
  WITH + NOT: >-
    without | w/o | absent | but for | in the absence of | were it not for | had it not been for
  IF + NOT: if not for | if it were not for | if it had not been for
  WHEN: when | whenever | while | once
  WHERE: where | whose | in which | for which | on which
  THAT: that
  AND: and | & | plus | as well as | along with | together with | combined with | but | then
  OR: or | nor
  COMMA: ', | ; | : | . | ? | … | — | ! | ...'
  VERSUS: >-
    instead of | rather than | versus | vs | vs. | compared to | compared with | as opposed to |
    against | relative to | in place of | in comparison to | in comparison with | v | vs the |
    as against | as compared to | as compared with | differs from | differ from | different from |
    differed from | in contrast to | next to | over and above
  ASK: >-
    what | how | how much | by how much | whether | how about if | whats | hows | how big |
    how large | how high | how low | how far | where would | where will | => | what's the hit |
    how bad is it | how much of a | what kind of | what sort of | what size | to what extent |
    where does | where do | tell me if | see if | know if | check if | find out if | tell us if
  WOULD: may be | may happen | can
  FUTURE: >-
    will | 'll | going to | going forward | in the future | future | from now on | about to |
    heading | headed | on track | set to see | on course
  NOT: >-
    no | not | never | nobody | no one | none | neither | dont | didnt | doesnt | hadnt | wasnt |
    werent | wouldnt | cannot | cant
  EXCEPT: >-
    except | except for | excluding | exclude | other than | apart from | aside from | outside |
    outside of | all but | everywhere but | everyone but | non | leaving out | not including |
    barring | save for | with the exception of | leave out | skipping over | not counting | ex |
    excl | excl.
  OTHER: other | remaining | the rest of | elsewhere | everyone else | everybody else | else
  TOO: also | too | as well
  ALL: all | all of | whole | entire | everywhere | across the board | full | complete | the lot
  IN: >-
    in | for | among | amongst | during | within | across | throughout | inside | across all of |
    among the | with respect to | in terms of | regarding | concerning | as for |
    when it comes to | in the case of | around the | over the course of | for the duration of |
    during all of | spanning | covering | belonging to | located in | based in | living in |
    situated in | served by | all through | through all of | wrt
  "ON": on | upon
  AT: at
  OVER gt: over
  TO: to | into | onto | up to | → | -> | = | ==
  BY: by
  OF: of
  FROM: from
  BETWEEN: between
  THROUGH: >-
    up to and including | until the end of | to the end of | through the end of | through | thru |
    until | till | up until | up through | as of | ~ | by the end of | ending | ending in |
    ending on | up to the end of
  SINCE: >-
    since the start of | since the beginning of | from the start of | from the beginning of |
    since | starting | starting in | starting from | starting on | beginning | beginning in |
    on or after | as from | commencing | kicking off | started in | start in | starts in |
    began in | begins in | kicked in | started on | started from
  AFTER: after | following
  BEFORE: before | prior to | earlier than
  ONWARD: >-
    onward | onwards | and later | or later | and after | to date | to now | until now | so far |
    and beyond
  DASH -1: '- | –'
  SIGN 1: +
  SIGN -1: minus | negative
  USE: ran | sent | gave | got | gotten | saw | seen | kept | held | left | paid | bought
  IS: is | are | was | were | be | been | being
  ARTICLE 1: a | an
  "OFF": off | out of
  SET: frozen | brought | yes | true
  STOP: false | out of service | off the table
  UP: rose | risen | grew | grown | went up | gone up | upward | upwards | ↑
  DOWN: >-
    down | fell | fallen | shrank | shrunk | went down | gone down | came down | brought down |
    lost | downward | downwards | ↓
  UP adjective: >-
    more | higher | greater | bigger | larger | extra | additional | stronger | steeper | deeper |
    high | strong | big | longer | busier | busy | another | a further | further | incremental |
    on top | added | richer | heavier | wider | hotter than usual
  DOWN adjective: >-
    less | fewer | smaller | weaker | flatter | worse | low | weak | shorter | slow | soft |
    quiet | lighter | leaner | thinner | slimmer | tighter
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
  UNCHANGED: >-
    unchanged | constant | the same | as is | as it is | as it was | steady | where they are |
    where it is | as they are | as they were | where they were | untouched
  MULTIPLY: × | *
  MATCH: the same as | same as | in line with | equal to | identical to | level with | on par with
  EFFECT: >-
    drove | driven | brought in | did for | do for | do to | did to | does to | it does to |
    that does to | this does to | it do to | that do to | it mean for | that mean for | influence |
    influences | influenced | influencing | damage to | the damage
  YIELD sales units revenue: sold
  YIELD profit revenue: money | profitable
  CURRENT: >-
    current | actual | original | usual | normal | present | baseline | history | reality | now |
    existing | recorded | what it was | what it is | what actually happened | status quo |
    business as usual | doing nothing | it was | it is
  THAN: than
  COMPARE gt: >-
    above | more than | greater than | higher than | exceeds | exceed | exceeded | exceeding | > |
    longer than | north of | in excess of
  COMPARE gte: >-
    at least | no less than | not less than | at or above | >= | ≥ | a minimum of | no lower than |
    not below
  COMPARE lt: below | under | less than | lower than | fewer than | < | shorter than
  COMPARE lte: >-
    at most | no more than | not more than | at or below | <= | ≤ | up to a maximum of |
    a maximum of | no higher than | not above | without exceeding | not exceeding
  COMPARE ne: '!= | ≠'
  OR_SO gte: >-
    or more | or above | or higher | or over | and above | and over | or older | and up |
    and older | or longer | or greater | plus years
  OR_SO lte: or less | or below | or lower | or under | and below | and under | or younger
  SUM: >-
    total | in total | sum | cumulative | combined | summed | altogether | in all | grand total |
    all in | aggregate | in aggregate | totals | all told | all together | summed up | lump sum |
    one off | one time
  MEAN: average | avg | on average | typical | mean
  GROUP: >-
    broken down by | broken out by | break down by | break it down by | breakdown by | split by |
    grouped by | group by | separately for each
  PER: per | /
  EACH: each
  EVERY: every
  APIECE: >-
    per unit | apiece | per item | a unit | a piece | a pop | per order | per night | per ride |
    per trip | per visit | per head | a head | per ticket | per seat | a night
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
  RECENT: >-
    the last | past | this past | recent | most recent | latest | trailing | final | the past |
    the previous | the prior | preceding | the preceding | the trailing
  FIRST: first
  NEXT: >-
    coming | upcoming | the following | this coming | over the coming | the coming | the next |
    over the next
  AHEAD: ahead | out | in advance | into the future | forward
  THIS: this
  NEXT + SPAN d: tomorrow
  THIS + SPAN d: today | tonight
  LAST + SPAN d: yesterday
  YEARS_AGO 0: this year | year to date | ytd
  LAST_YEAR: last year
  ALL_YEAR: >-
    all year | all year round | all year long | year round | whole year | entire year | full year |
    the whole year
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
  NUMBER 0: nothing | nil
  NUMBER 1: one
  NUMBER 2: two | a couple of | a couple
  NUMBER 3: three
  NUMBER 4: four
  NUMBER 5: five
  NUMBER 6: six
  NUMBER 7: seven
  NUMBER 8: eight
  NUMBER 9: nine
  NUMBER 10: ten
  NUMBER 11: eleven
  NUMBER 12: twelve | a dozen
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
  FRACTION 0.5: half | a half | one half | half a | half an | half as much | half as many
  TO + FRACTION 0.5: in half
  FRACTION 0.3333333333333333: a third | one third
  FRACTION 0.6666666666666666: two thirds
  FRACTION 0.25: a quarter | one quarter
  BY + FRACTION 0.75: by three quarters
  TO + FRACTION 0.75: to three quarters
  FRACTION 0.2: a fifth | one fifth
  FRACTION 0.1: a tenth | one tenth
  FACTOR 2: twice | twofold | twice as much | twice as many | twice as high
  FACTOR 3: threefold
  FACTOR 10: tenfold
  FACTOR_OF: a factor of
  TIMES: times | x
  PERCENT: '% | percent | per cent | percentage | pct'
  POINTS: pp
  UNIT usd: $ | usd | us$
  UNIT cny: ¥ | yuan | rmb | cny
  UNIT eur: € | eur
  UNIT gbp: £ | gbp
  UNIT degree: °
  UNIT celsius: >-
    c | °c | celsius | degrees c | degree c | deg c | degc | degrees celsius | degree celsius
  UNIT fahrenheit: f | °f | fahrenheit | degrees f | degrees fahrenheit
  UNIT kwh: kwh
  UNIT kwh*1000: mwh
  UNIT kw: kw
  UNIT kw*1000: mw
  UNIT m/s: m/s | metres per second | meters per second
  ROWS: people | times when | record | records
  SKIP: >-
    the | we | i | me | us | our | my | you | they | them | their | it | its | there | 's | 've |
    're | ' | has | have | had | having | does | did | done | doing | made | took | taken | shown |
    went | gone | came | struck | took place | taken place | chose | chosen | please | pls | hey |
    hi | hello | ok | okay | thanks | thank you | curious | quick question | team | goes | going |
    maybe | perhaps | probably | otherwise | hypothetically | somehow | back | just | simply |
    exactly | about | around | roughly | approximately | actually | really | instead | still |
    already | ever | any | always | entirely | completely | at all | all the time | at all times |
    at the same time | simultaneously | both | as | as much | much | so | likely | equal | equals |
    all else equal | all else being equal | other things equal | freshly | counterfactual |
    counterfactually | breakdown | separately | respectively | ( | ) | " | “ | ”
  WEEKDAY mon: mon
  WEEKDAY tue: tue | tues
  WEEKDAY wed: wed
  WEEKDAY thu: thu | thurs
  WEEKDAY fri: fri
  WEEKDAY sat: sat
  WEEKDAY sun: sun
  CLOCK 12: noon | midday
  CLOCK 0: midnight
  AGO: ago
  DAYS_ON 2: day after tomorrow
  DAYS_ON -2: day before yesterday
  WOULD would: would | could | might | 'd
  SHOULD: should | ought to | shall | supposed to
  NEED: have to | has to | must | necessary | would it take | does it take | will it take
  ASK + COUNT: how many
  COUNT: number of | count of | headcount of | number
  ASK + RATE: >-
    what share of | what percentage of | what percent of | what fraction of | what proportion of |
    what % | what share | what fraction | what proportion
  WHO: who | whom
  WHICH: which
  WHY: >-
    why | how come | what caused | what drove | what's behind | what is behind | what was behind |
    what's driving | what is driving | what went wrong | what's going on | what is going on |
    what's up with | what made | what led to | behind | what changed | what explains |
    what was going on
  WHAT_HAPPENED: what happened
  UNUSUAL: >-
    unusual | unusually | abnormal | abnormally | weird | odd | strange | suddenly | sharply |
    so badly | badly | anomalous | unexpectedly | through the roof | off the charts |
    out of whack
  JUDGED: >-
    good | well | bad | poor | poorly | wrong | close | far off | performed | fared | held up |
    hold up
  BEST: >-
    best | optimal | optimum | ideal | sweet spot | optimally | smartest | most efficient |
    most effective | the right
  GOAL max: maximizing | maximising | as high as possible | as much as possible
  GOAL min: as low as possible | as little as possible
  GOAL max + YIELD profit revenue: most profitable
  EXTREME max: >-
    peak | highest | maximum | max | busiest | largest | biggest | greatest | longest |
    record high | all time high | at its peak | at peak | at most recorded | heaviest
  EXTREME min: >-
    lowest | minimum | smallest | fewest | least | trough | shortest | quietest | slowest |
    record low | all time low | cheapest
  QUANTILE 0.5: median
  MOST: most | strongest | hardest | move the needle
  TOP: top
  WORTH: worth | worthwhile | deserve | deserves
  RESPOND: responsive | response | persuadable | responders
  INDIVIDUAL: individual | individually | customer level | user level | row level | personalized
  USING: using | based on | according to
  CAPACITY: capacity | room for
  KNOWN: knew | known | knowing | had known
  ROI: >-
    came from | come from | comes from | coming from | attributable to | sensitive |
    bang for the buck | bang for our buck | marginal | efficient | pulling its weight |
    pulling their weight | driven by | paid back | get back | getting back | paying for itself |
    pay for itself | pays for itself
  ACCURACY: >-
    accurate | accurately | reliable | trustworthy | naive | dependable | holdout | out of sample
  LEVERS: >-
    what can we do | what could we do | what can i do | what should we do | what should we change |
    what can we change | what could we change | ideas | what are our options |
    what else can we do | ways | opportunities | quick wins | what moves | what can be done |
    anything we can do | different ways | other ways | low hanging fruit | biggest levers |
    what works | what helps | what would help
  CHANNELS all: >-
    marketing | media | marketing spend | media spend | marketing budget | media budget |
    paid media | all spend | all spending | all ad spend | all advertising | all ads |
    all channels | every channel | all the channels | all our channels | advertising | ads |
    ad spend | ad spending | ad budget | advertising spend | advertising budget
  PRIOR: the previous period | prior period | period before | the one before | previously
  PRIOR y: >-
    year over year | year on year | yoy | a year ago | a year earlier | the year before |
    prior year | the previous year | the same month last year | same month last year |
    the same week last year | same week last year | the same period last year |
    same period last year | the same time last year | same time last year | this time last year |
    the same quarter last year | same quarter last year | same day last year |
    the same day last year
  PRIOR mo: month over month | month on month | the month before | prior month | a month earlier
  PRIOR w: week over week | week on week | the week before | prior week | a week earlier
  PRIOR d: the day before | prior day
  ONLY: only | exclusively | solely | alone | nowhere else | no one else | nobody else
  OVERALL: >-
    overall | everyone | everybody | everything | company wide | chain wide | nationwide |
    as a whole | storewide | sitewide | all days included | all included | across the chain |
    across the company | across the business | across the network | network wide | system wide |
    systemwide | citywide | city wide | site wide | store wide | group wide | fleet wide |
    plant wide | companywide | chainwide | the whole base | blended | global | globally |
    national | nationally | worldwide | campus wide | portfolio wide | org wide | combined total
  OF_IT: >-
    of it | of that | of this increase | of the increase | of the rise | of the savings |
    of the cost increase
  EFFECT + LOST: >-
    lost to | lost because of | lost due to | giving away | give away | gave away | given away |
    costing us | leaving on the table
  MEASURE spend: spent
  NOT + CONCEPT rain: dry
  SEASON 9: in the fall | during the fall
  THIS + SPAN mo: month to date | mtd
  THIS + SPAN q: quarter to date | qtd
  UNIT y: years old | year olds | yo
  UNIT km/h: km/h | kph | kmh
  RATE: share of
  FILLER: >-
    flat | even | quick | quickly | rough | ballpark | kindly | can you | could you | would you |
    can i | i'd like to | i would like to | i'd | 'm | am | let's | lets | um | hmm | btw | fyi |
    honestly | basically | essentially | likely to | expected | estimated | projected to |
    supposedly | effectively | permanently | straight | right now | currently | here | well then |
    again | anyway | yet | ahead of time | in order | so that | such that | possible | possibly |
    your | his | her | such | very | quite | pretty | too much | realistically | historically |
    typically | generally | usually | in general | in the past | in practice | at the moment |
    on file | thx | cheers | sorry | wondering | meant | told | knows | the rest unchanged |
    everything else unchanged | everything else equal | everything else the same |
    nothing else changes | across the whole period | over the whole period |
    across the whole history | all time | side by side | looks like | looked like | looking like |
    shape up | shaping up | our own | single | a single | any single | simple | simply put |
    plain | basic idea | anything | something | many | lots of | a lot | a lot of | away |
    there's | that's | it's | what's more | all day | all day long | all week | all month |
    round the clock | around the clock | 24/7 | nonstop | throughout the day | either | whatever |
    anyhow | besides | meanwhile | however | though | although | yeah | yep | nope | oh | ah |
    well so | right so | alright | sure | fine | great | cool so | dear | morning all |
    good morning | fwiw | imo | asap | tbh | plz | ty | q | re | eg | ie | etc | anymore |
    any more | any longer | afterwards | eventually | ultimately | finally | initially |
    originally | immediately | directly | purely | merely | mainly | mostly | largely | primarily |
    chiefly | broadly | precisely | specifically | especially | particularly | notably |
    seriously | truly | literally | apparently | evidently | presumably | obviously | clearly |
    definitely | certainly | surely | reasonably | fairly | rather | relatively | comparatively |
    consistently | uniformly | equally | evenly | fully | totally | wholly | outright |
    altogether now | automatically | temporarily | ideally speaking | theoretically | in theory |
    potentially | conceivably | plausibly | hopefully | unfortunately | frankly | briefly |
    concretely | numerically | financially | materially | meaningfully | noticeably |
    significantly | substantially | actual numbers | real | true value | exact | approximate |
    approx | likely outcome | potential | hypothetical | proposed | planned | predicted value |
    anticipated | resulting | corresponding | respective | associated | related | relevant | key |
    main | major | primary | principal | underlying | general | usual suspects | interesting |
    interested | keen | happy | glad | worried | concerned | nervous | unsure | not sure |
    sure about | able | able to | ready | willing | available | useful | helpful | handy | nice |
    neat | short version | for me | for us | to me | to us | of ours | ourselves | myself |
    itself | themselves | him | he | she | mine | ours | theirs | whose job | out of curiosity |
    just curious | by the way | for reference | for context | for the record | for example |
    for instance | in other words | in that case | in this case | at this point |
    at the end of the day | in the end | on the whole | in short | in practice then | in reality |
    in fact | in particular | in turn | in return | in exchange | as a result | as planned |
    as expected | as usual | of course | kind of | sort of | more or less | give or take | or so |
    if possible | if any | if anything | if at all | if so | ever recorded | on record |
    ever seen | ever had | so far as | no matter what | from here | from there | over there |
    along | together | apart | aside | sticking | stuck | wound up | found | felt | heard | said |
    built | drew | won | became of | began | knew that | sat at | stood | paid attention | i mean |
    you know | i guess | i think | i need | we need to know | i need to know | need to know |
    need to see | i want | wanna | gonna | gimme | lemme | dunno | # | [ | ] | ‘ | ` | some |
    quick one | a quick one | one more thing | one question | one thing | first off |
    first of all | option a | option b | plan a | plan b | scenario a | scenario b |
    to make up for it | to compensate | to offset it | to offset that | to offset |
    in exchange for that | gotten away with | get away with | got away with | across time |
    over time | we have data for | in the data | in our data | from the data | on the books |
    on paper | bottom line it | as things stand | as it stands | at present | these days |
    nowadays | lately then | all else the same | with everything else the same |
    holding everything else constant | holding all else equal | all other things being equal |
    ceteris paribus | nothing fancy | no rush | when you get a chance | if you can | if you could |
    sanity check | gut check | back of the envelope | ball park | thought experiment |
    for the board | for the deck | for planning | for budgeting | next steps | good idea |
    a good idea | bad idea | a bad idea | makes sense | make sense | made sense | any good reason |
    different | various | certain of | hard | easy | tricky | big picture | high level |
    at a high level | top level | heads up | need help | looking | looking at | looking into |
    thinking | thinking about | thinking of | toying with | mulling | weighing | weighing up |
    considering | planning | planning to | tempted to | pushing for | pushing to | pressing for |
    keeps saying | keeps asking | wants | wants to | want to | wanted to | would like |
    would love | love to | like to | trying to | hoping to | looking to | aiming to | supposed |
    meant to | bound to | sure to | happens to be | turned out | ends up | ended up | works out |
    worked out | adds up | comes to | came to | stands at | get us | gets us | got us |
    give us back | buy us | buys us | leave us | leaves us | put us | puts us | take us |
    takes us | net us | nets us | earn us back | means | asking | asked | listed | reading |
    guessing | requested | requesting | noting | based | answering | updated | lined up | ranging |
    enough | almost | nearly | often | soon | clear | important | serious | difficult |
    significant | absolutely | indeed | therefore | thus | hence | highly | extremely | easily |
    properly | slightly off topic | kinda | lol | wow | damn | awesome | excellent | perfect |
    reasonable | sensible | appropriate | proper | correct | fair | safe | smart | obvious |
    honest | aware | afraid | surprised | excited | specific | particular | existing data |
    anywhere | somewhere | forever | toward | towards | welcome | yourself | plenty | dont worry |
    despite that | ultimately speaking | historical | observed | past data | kept it elsewhere |
    keep it elsewhere | keeping it elsewhere | leave the rest alone | leaving the rest alone |
    left the rest alone | leave the others alone | leave everyone else alone |
    everyone else unchanged | others unchanged | the others unchanged | the rest stay the same |
    everyone else stays the same | keep everything else the same | is she right | is he right |
    is that right | are they right | true or false | am i right | is that true | any idea |
    sat on | sat in | humour me | humor me
  ROI demand: elastic
  SET + CONCEPT price: priced
  CONCEPT price + COMPARE gt: >-
    priced above | priced over | paying over | paying more than | paying above | pay more than |
    pay over | pays more than | costing more than | costing over
  CONCEPT price + COMPARE lt: >-
    priced below | priced under | paying under | paying less than | pay less than |
    costing less than | costing under
  CONCEPT temperature + COMPARE lt + NUMBER 0 + UNIT celsius: below freezing | sub zero | subzero
  CONCEPT temperature + COMPARE gt + NUMBER 0 + UNIT celsius: above freezing
  WHERE + CONCEPT tenure: >-
    who have been with us | who've been with us | who have been customers | who've been customers |
    that have been with us
  SET + CONCEPT price + NUMBER 0: for free | free of charge
  THOSE: those | these | that same | the same group
  NEXT named: next
  OWN_VERB it: >-
    turn it on | turning it on | turned it on | switch it on | switching it on | switched it on |
    enabling it | enable it | enabled it | got it | get it | had it | gave it to them |
    give it to them | gave them one | got one | add it | added it | adding it
  STOP it: >-
    turn it off | turning it off | turned it off | switch it off | switching it off |
    switched it off | stop it | stopped it | stopping it | remove it | removed it | removing it |
    drop it | dropped it | kill it | cancel it | took it away | take it away | not running any |
    not running it | not running them | not having it | not doing it | without it | without them |
    had none
  BETTER: >-
    better | worse off | better off | preferable | beat | beats | wins | more effective |
    comes out ahead
  RULES: >-
    under what conditions | in what conditions | under which conditions | in which situations |
    in what situations | playbook | rule of thumb
  FRACTION 0.75: three quarters of | three fourths
  FRACTION 0.125: an eighth | one eighth
  DAYPART 7-10: morning rush | morning peak | morning rush hour
  DAYPART 17-20: evening rush | evening peak | evening rush hour
  DAYPART 22-6: overnight
  FREE: free
  ASK + ACCURACY: how far off | how far out
  SPAN m: min
  MONTHS 1: januarys
  MONTHS 2: februarys
  MONTHS 3: marchs
  MONTHS 4: aprils
  MONTHS 5: mays
  MONTHS 6: junes
  MONTHS 7: julys
  MONTHS 8: augusts
  MONTHS 9: septembers
  MONTHS 10: octobers
  MONTHS 11: novembers
  MONTHS 12: decembers
  ASK + RATE share: what percent | what percentage | by what percent | by what percentage
  LAST_LEVEL: >-
    most recent level | most recent levels | latest level | latest levels | last level |
    last levels | last value | last values | latest values | latest settings | most recent values |
    most recent settings | where they are now | where it is now | today's levels |
    today's settings | last observed values | last recorded values
  UP + CONCEPT speed: faster | quicker
  DOWN + CONCEPT speed: slower
  STRIDE + NUMBER 10: tens
  STRIDE + NUMBER 5: fives
  STRIDE + NUMBER 2: twos
  EXPLORE: >-
    play around | play around with | play with | experiment with | poke at | brainstorm |
    promising | what's promising
  SPLIT: divvy
  ONLY + IN: just on | just in | just for | just at
  ONLY + TO: just to
  REST_OF y: >-
    the rest of the year | rest of the year | the rest of this year | rest of year |
    the remainder of the year | through the end of the year | until the end of the year |
    through year end | to year end | by year end | until year end | by the end of the year
  REST_OF q: >-
    the rest of the quarter | the rest of this quarter | the remainder of the quarter |
    through the end of the quarter | until the end of the quarter
  REST_OF mo: >-
    the rest of the month | the rest of this month | the remainder of the month |
    through the end of the month | until the end of the month | through month end
  REST_OF w: the rest of the week | the rest of this week | until the end of the week
  SAVED: the savings | the saving | the money saved | that money | the freed budget | the proceeds
  BOTH_WAYS: >-
    with and without | with vs without | with versus without | with or without | with vs. without
  DIFFERENCE: difference | differences
  THAN + CURRENT: than forecast | than expected | than planned | than predicted
  GROUP EACH: for each
  CONCEPT weight + COMPARE gt: heavier than
  CONCEPT weight + COMPARE lt: lighter than

# Names for one thing. A spec that uses one gets the others; ~ marks a loose one, which gives none.
synonyms:
  price: price | pricing | selling price | unit price | prices | ticket price | list price | ~rate
  discount: discount | markdown | discounting
  temperature: temperature | temp | air temperature | temp air | ambient temperature | heat
  sales: sales
  units: >-
    units | units sold | unit sales | sales volume | quantity | ~sales | ~volume | ~demand | qty
  revenue: revenue | turnover | ~sales | rev | takings
  profit: profit | ~earnings
  cost: cost | ~bill
  output: >-
    output | generation | production | power | energy | power output | energy output |
    electricity | solar output | solar power | solar generation | power generation | yield
  competitor price: >-
    competitor price | rival price | competitor's price | rival's price | competition |
    comp price | competitor prices | competitors | competitor | rival | rivals
  module temperature: module temp | module temperature | panel temperature | cell temperature
  wind speed: wind speed | wind | windy | winds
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
  region: region | geo | geography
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
  promotion: promotion | promo | promos | promotional
  pandemic: pandemic
  rain: rain | rainfall | precipitation | precip | rained | raining | rains | rainy | wet
  snow: snow | snowfall | snowed | snowing | snows | snowy
  humidity: humidity | relative humidity | humid
  churn: churn | churned | churns | churning | attrition | ~cancellations | ~cancel | ~leave
  cancellation: cancelled | canceled | cancellations | cancel | ~churn | cancellation
  purchase: purchase | purchased | purchases | ~buy | ~bought | ~buyers | ~conversion | ~convert
  conversion: conversion | converted | convert | conversions | conv | cvr
  renewal: renewal | renewed | renew | renewals
  retention: retention | retained
  orders: orders | order count | order volume
  bookings: bookings | reservations
  visits: visits | footfall | foot traffic | traffic | ~visitors
  product: product | sku | item
  staff: >-
    staff | staffing | headcount | staff count | crew | crew size | operators | workers |
    employees | agents | team size | people on shift | nurses | labor | labour
  coupon: coupon | voucher
  offer: offer
  search: search | paid search | sem
  social: social | social media | paid social
  radio: radio
  margin: margin
  customer: customer | client | cust
  channel: channel
  plan: plan
  tenure: tenure
  wait: wait | wait time | waiting time
  occupancy: occupancy
  direct mail: direct mail
  newspaper: newspaper | print
  fee: fee | charge | fare | ~bill
  zone: zone | area | district
  trips: trips | rides | journeys | ridership | rentals
  defect: defects | defect rate | scrap | rejects
  energy: consumption | usage | energy use | load
  no show: no show | noshow | missed appointments
  reminder: reminder
  salary: salary | pay | wage | compensation
  speed: speed | pace | velocity
  line: line | production line
  hotel: hotel | property
  market: market
  plant: plant | factory
  warehouse: warehouse | depot | dc | distribution center
  clinic: clinic
  hospital: hospital
  department: department | dept
  category: category
  route: route
  shift: shift
  segment: segment
  supplier: supplier | vendor
  shipping: shipping | delivery fee | postage
  maintenance: maintenance | servicing
  sms: sms | text message | texts
  sessions: sessions
  leads: leads
  installs: installs | downloads
  default: default | defaulted | defaults | delinquency
  readmission: readmission | readmitted | readmit | readmissions
  satisfaction: satisfaction | csat
  interest rate: interest rate | apr | interest
  subscribers: subscribers | subs
  overtime: overtime | ot
  irrigation: irrigation | watering
  fertilizer: fertilizer | fertiliser
  attendance: attendance | turnout
  gender: gender | sex
  weight: weight
  building: building
  lighting: lighting | lights
  late: late | lateness

# How `render` says a question.
sentences:
  ask: what would {} be
  result: the result
  sum: total {}
  mean: average {}
  if: if {}
  each: in each row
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
