# By context: a query, and the question that it means. `do` is short for `intervention`.

solar:
  预测未来24小时发电量: {outcome: ac_power, horizon: 24h}
  what if we had washed the panels?: {do: {cleaning_status: after_wash}}
  what if the panels had not been washed: {do: {cleaning_status: dirty}}
  如果把板子洗了，明天能多发多少电: {outcome: ac_power, do: {cleaning_status: after_wash}, horizon: 1d}
  Output over 24 h after a wash: {outcome: ac_power, do: {cleaning_status: after_wash}, horizon: 24h}
  how many kWh with clean panels: {outcome: ac_power, do: {cleaning_status: after_wash}}
  Inverter at 0.98 all year: {do: {inverter_efficiency: 0.98}}
  逆变器效率提高到百分之九十八: {do: {inverter_efficiency: 0.98}}
  inverter efficiency up 50 basis points: {do: {inverter_efficiency: {shift: 0.005}}}
  Tilt +10 deg in June-August: {do: {tilt: {shift: 10}}, window: {start: 2023-06-01, end: 2023-08-31}}
  把倾角从30度调到35度: {do: {tilt: 35}, versus: {tilt: 30}}
  what if air temperature were -5: {do: {temp_air: -5}}
  如果气温是零下5度: {do: {temp_air: -5}}
  如果组件温度降低5度: {do: {module_temp: {shift: -5}}}
  what if it had been 3 degrees warmer last week:
    {do: {temp_air: {shift: 3}}, window: {start: 2023-12-25, end: 2023-12-31}}
  output on dirty days if tilt were 40: {outcome: ac_power, do: {tilt: 40}, where: {cleaning_status: dirty}}
  tilt 30 over the last 6 hours: {do: {tilt: 30}, window: {start: "2023-12-31T18:00:00", end: 2023-12-31}}
  ignore the dust storm and forecast the next week: {ignore: [dust storm], horizon: 1w}
  what if we had washed the panels, cut the tilt by 5 degrees, and had no storm?:
    {do: {cleaning_status: after_wash, tilt: {shift: -5}}, without: [dust storm]}

retail:
  Would a 10% price cut increase profit?: {outcome: profit, do: {price: {scale: 0.9}}}
  effect on profit of raising price by $1: {outcome: profit, do: {price: {shift: 1}}}
  impact of an increase in price of $1 on units: {outcome: units, do: {price: {shift: 1}}}
  How much would we have sold with price at 4: {outcome: units, do: {price: 4}}
  what would sales be if we charged $6: {outcome: units, do: {price: 6}}
  price +5% compared to actual: {do: {price: {scale: 1.05}}}
  set the price at 90% of its current level: {do: {price: {scale: 0.9}}}
  what if prices had been fifty cents lower: {do: {price: {shift: -0.5}}}
  cut the price in half: {do: {price: {scale: 0.5}}}
  discount the price by twenty-five percent: {do: {price: {scale: 0.75}}}
  what if all users saw 20% off?: {do: {discount: 0.2}}
  如果不打折: {do: {discount: 0}}
  价格打八五折: {do: {price: {scale: 0.85}}}
  价格提高到原来的1.2倍: {do: {price: {scale: 1.2}}}
  价格降低三分之一: {do: {price: {scale: 0.666667}}}
  价格降到4块5: {do: {price: 4.5}}
  价格下调5个点: {do: {price: {scale: 0.95}}}
  折扣提高3个点: {do: {discount: {shift: 0.03}}}
  先涨价10%再降价1美元: {do: {price: [{scale: 1.1}, {shift: -1}]}}
  如果竞品降价10%，同时我们降价5%: {do: {competitor_price: {scale: 0.9}, price: {scale: 0.95}}}
  价格比竞品低2%: {do: {price: {formula: competitor_price * 0.98}}}
  undercut the rival price by $0.50: {do: {price: {formula: competitor_price - 0.5}}}
  set price to 98% of competitor price: {do: {price: {formula: competitor_price * 0.98}}}
  what if our competitor cut its price by 10%: {do: {competitor_price: {scale: 0.9}}}
  端架比货架多卖多少: {outcome: units, do: {display: end_cap}, versus: {display: shelf}}
  compare price 5 with price 6: {do: {price: 5}, versus: {price: 6}}
  各门店的利润在价格降低10%时是多少: {outcome: profit, do: {price: {scale: 0.9}}, group_by: [store]}
  2024年前三个月的销量: {outcome: units, window: {start: 2024-01-01, end: 2024-03-31}}
  units in Dec '23: {outcome: units, window: {start: 2023-12-01, end: 2023-12-31}}
  match the rival price: {do: {price: {formula: competitor_price}}}
  cut price by 10% instead of 5%: {do: {price: {scale: 0.9}}, versus: {price: {scale: 0.95}}}
  与货架相比，端架陈列的销量会高多少: {outcome: units, do: {display: end_cap}, versus: {display: shelf}}
  price +5% keeping discount unchanged: {do: {price: {scale: 1.05}}}
  raise price 10% but not in the north: {do: {price: {scale: 1.1}}, where: {region: {ne: north}}}
  除北区外，其他区域降价10%: {do: {price: {scale: 0.9}}, where: {region: {ne: north}}}
  raise price 10% in the north and in the south: {do: {price: {scale: 1.1}}, where: {region: [north, south]}}
  "In the north, raise price 10%; in the south, cut it 5%":
    do: {price: [{scale: 1.1, where: {region: north}}, {scale: 0.95, where: {region: south}}]}
  raise price 10% everywhere and set discount to 20% in the north:
    do: {price: {scale: 1.1}, discount: {set: 0.2, where: {region: north}}}
  in stores where temperature is above 30 set price to 5: {do: {price: 5}, where: {temperature: {gt: 30}}}
  气温在20到30度之间时，降价10%: {do: {price: {scale: 0.9}}, where: {temperature: {gte: 20, lte: 30}}}
  profit for end cap stores if price +5%: {outcome: profit, do: {price: {scale: 1.05}}, where: {display: end_cap}}
  if each store raised its price by 5%: {do: {price: {scale: 1.05}}}
  profit per store per month: {outcome: profit, group_by: [store], every: 1mo}
  units in the week of March 4, 2024: {outcome: units, window: {start: 2024-03-04, end: 2024-03-10}}
  units from November to February 2024: {outcome: units, window: {start: 2023-11-01, end: 2024-02-29}}
  units after March 2023 and before 2024: {outcome: units, window: {start: 2023-04-01, end: 2023-12-31}}
  units last month: {outcome: units, window: {start: 2024-12-01, end: 2024-12-31}}
  units on 25/03/2024: {outcome: units, window: {start: 2024-03-25, end: 2024-03-25}}
  去年第四季度的销量: {outcome: units, window: {start: 2023-10-01, end: 2023-12-31}}
  units in January 2025: {outcome: units, horizon: 4}
  if we had cut price 10% last month, what would profit be next month:
    {outcome: profit, do: {price: {scale: 0.9, window: {start: 2024-12-01, end: 2024-12-31}}}, horizon: 1mo}

marketing:
  tv, search and social up 10%: {do: {tv: {scale: 1.1}, search: {scale: 1.1}, social: {scale: 1.1}}}
  raise tv by 10% and search by 500: {do: {tv: {scale: 1.1}, search: {shift: 500}}}
  what if we did not launch the email campaign: {do: {email: 0}}
  reduce tv to a budget of 5000: {do: {tv: 5000}}
  stop tv and send email: {do: {tv: 0, email: 1}}
  电视广告增加两倍: {do: {tv: {scale: 3}}}
  电视广告增加到两倍: {do: {tv: {scale: 2}}}
  电视广告提高到一万五: {do: {tv: 15000}}
  搜索广告每天多投两千零五十元: {do: {search: {shift: 2050}}}
  move 20% of tv to search: {do: {tv: {scale: 0.8}, search: {formula: search + tv * 0.2}}}
  average daily revenue if search went up by 1.5k: {outcome: revenue, aggregate: mean, do: {search: {shift: 1500}}}
  revenue on days with email if tv doubled: {outcome: revenue, do: {tv: {scale: 2}}, where: {email: 1}}
  revenue next quarter assuming search is 4000 if tv doubles:
    {outcome: revenue, horizon: 3mo, assume: {search: 4000}, do: {tv: {scale: 2}}}

trial:
  mens e-mail versus none on visit: {outcome: visit, do: {email: mens}, versus: {email: none}}
  men's email vs no email among newbies: {do: {email: mens}, versus: {email: none}, where: {newbie: 1}}
  what if customers who are not newbies got the womens email: {do: {email: womens}, where: {newbie: 0}}
  spend if treat were 0 among the treated: {outcome: spend, do: {treat: 0}, where: {treat: 1}}
  if everyone was treated, for people older than 30: {do: {treat: 1}, where: {age: {gt: 30}}}
  what will spend be if rural customers are treated: {outcome: spend, do: {treat: 1}, where: {zone: Rural}}
  what if everyone were a newbie: {do: {newbie: 1}}

yearly:
  "Price +10% from 1988: sales in 1992":
    {outcome: sales, do: {price: {scale: 1.1, window: {start: 1988}}}, window: {start: 1992, end: 1992}}
  price $0.10 higher in the 1980s: {do: {price: {shift: 10}}, window: {start: 1980, end: 1989}}
  sales in IN and OR before 1970: {outcome: sales, where: {state: [IN, OR]}, window: {end: 1969}}
  sales by state for the next 3 years: {outcome: sales, horizon: 3, group_by: [state]}
  West Virginia 1989-1992 without the drop:
    {without: [1989 drop], where: {state: West Virginia}, window: {start: 1989, end: 1992}}
  if there had been no storm: {without: [typhoon Lekima, typhoon Mitag]}
  had Lekima never hit: {without: [typhoon Lekima]}
  如果没有台风Mitag: {without: [typhoon Mitag]}
  要不是寒潮: {without: [寒潮停产]}
  without anc_2: {without: [anc_2]}

plants:
  预算增加50000元，良率会怎样: {outcome: 良率, do: {预算: {shift: 5}}}
  fee up 10% at site A for lines 1 and 3: {do: {fee: {scale: 1.1}}, where: {site: A, line: [1, 3]}}
  what if all users saw 20% off: {do: {discount_pct: 20}}
  如果不做促销: {do: {是否促销: 否}}
  良率会是多少，其中是否促销是否: {outcome: 良率, where: {是否促销: 否}}
  良率会是多少，其中是否促销是否 按site: {outcome: 良率, where: {是否促销: 否}, group_by: [site]}
  set fee to 3 in weeks 100-103: {do: {fee: 3}, window: {start: 100, end: 103}}
  fee 2 above unit cost in the last 4 weeks:
    {do: {fee: {formula: "`unit cost` + 2"}}, window: {start: 101, end: 104}}
