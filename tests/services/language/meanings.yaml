# By topic and by a table of tables.yaml: a sentence, and its request. `do` is `intervention`.

understood:
  total or each:
    media:
      Spend a total of $1.5M on TV in Q1 2024:
        {do: {tv_spend: {set_total: 1500000}}, window: &q1 {start: "2024-01-01", end: "2024-03-31"}}
      Spend $1.5 million on TV in Q1 2024: {do: {tv_spend: {set_total: 1500000}}, window: *q1}
      Spend $40k a week on TV in Q1 2024: {do: {tv_spend: {set: 40000}}, window: *q1}
      $50k in total on podcast in Q1 2024: {do: {podcast: {set_total: 50000}}, window: *q1}
      Move $80k from TV to search in Q1 2024:
        {do: {tv_spend: {shift_total: -80000}, search_spend: {shift_total: 80000}}, window: *q1}
      2024年第一季度播客总共投5万: {do: {podcast: {set_total: 50000}}, window: *q1}
  set or add:
    media:
      Put another $600K into TV in Q1 2024: {do: {tv_spend: {shift_total: 600000}}, window: *q1}
      2024年第一季度电视再投60万: {do: {tv_spend: {shift_total: 600000}}, window: *q1}
      Take 50k out of TV in Q1 2024 and give it to search:
        {do: {tv_spend: {shift_total: -50000}, search_spend: {shift_total: 50000}}, window: *q1}
  acted on or measured:
    cafes:
      Total profit if we cut the price of Mocha by 10%:
        {do: &mocha {menu_price: {scale: 0.9, where: {product: Mocha}}}}
      Profit of Mocha if we cut the price by 10%: {do: {menu_price: {scale: 0.9}}, where: {product: Mocha}}
      Run happy hour on Fridays. What happens to total profit?:
        {do: {happy_hour: {set: 1, when: {weekday: fri}}}}
      Had we raised prices 10% in March only, what would Q1 profit have been?:
        {do: {menu_price: {scale: 1.1, window: {start: "2024-03-01", end: "2024-03-31"}}}, window: *q1}
    gyms:
      Make the welcome call only when age is above 60:
        {do: {welcome_call: [{set: 0}, {set: 1, where: {age: {gt: 60}}}]}}
      Move all Flex members to the Annual plan: {do: {Plan: Annual}, where: {Plan: Flex}}
  a breakdown:
    cafes:
      如果降价10%，各产品销量会怎样？: {outcome: cups_sold, do: {menu_price: {scale: 0.9}}, group_by: [product]}
      Cups for every product if Mocha's price fell 10%: {outcome: cups_sold, do: *mocha, group_by: [product]}
      Raise the price 5% for every product: {do: {menu_price: {scale: 1.05}}}
  a share of something else:
    cafes:
      Bean costs go up 8% and we pass half of it on to price:
        {do: {bean_cost: {scale: 1.08}, menu_price: {formula: menu_price + 0.04 * bean_cost}}}
      成本上涨0.2美元，一半转嫁到售价上: {do: {bean_cost: {shift: 0.2}, menu_price: {shift: 0.1}}}
  the effect of what was done:
    gyms:
      What is the effect of the welcome call?: {do: {welcome_call: 1}, versus: {welcome_call: 0}}
      How many extra renewals did the welcome call generate?: {versus: {welcome_call: 0}, aggregate: sum}
    cafes:
      How many cups did we lose to rain in Q1?: {outcome: cups_sold, do: {Rainfall(mm): 0}, window: *q1}
  a count or a rate:
    gyms:
      How many members would renew if the fee were $30?: {do: {MembershipFee: 30}, aggregate: sum}
      What would the renewal rate be if the fee were $30?: {do: {MembershipFee: 30}}
      如果不回访，会有多少人续费: {do: {welcome_call: 0}, aggregate: sum}
  kinds:
    cafes:
      Why were cups so low last Saturday?:
        {kind: explanation, outcome: cups_sold, window: {start: "2024-09-14", end: "2024-09-14"}}
      8月份销量比7月份少，为什么:
        kind: explanation
        outcome: cups_sold
        window: {start: "2024-08-01", end: "2024-08-31"}
        against: {window: {start: "2024-07-01", end: "2024-07-31"}}
      What price maximizes profit at Station, with price no higher than $5?:
        {kind: optimization, levers: [menu_price], goal: max, where: {cafe: Station}, constraints: [menu_price <= 5]}
      What price would give us 50,000 cups tomorrow?:
        {kind: optimization, outcome: cups_sold, levers: [menu_price], goal: {target: 50000}, horizon: 24}
      What's the price elasticity for Mocha?:
        {kind: contribution, outcome: cups_sold, levers: [menu_price], where: {product: Mocha}}
      How good have the 24-hour cups forecasts been?: {kind: backtest, outcome: cups_sold, horizon: 24}
      Profit at prices from $3 to $4 in 50 cent steps: {kind: sweep, grid: {menu_price: [3, 3.5, 4]}}
      有什么办法能提高利润: {kind: exploration, goal: max}
      What will the peak hourly cups be tomorrow?: {outcome: cups_sold, aggregate: max, horizon: 24}
      95th percentile of profit: {aggregate: {quantile: 0.95}}
    media:
      Split $1.5M across TV and search over the next 13 weeks to get the most signups:
        {kind: optimization, levers: [tv_spend, search_spend], goal: max, vary: total, budget: 1500000, horizon: 13}
      Compare the ROI of TV and search: {kind: contribution, levers: [tv_spend, search_spend]}
    gyms:
      We can only call 300 people. Who should they be?: {kind: policy, lever: welcome_call, capacity: 300}
      Which members gain the most from a welcome call?:
        {kind: effects, do: {welcome_call: 1}, versus: {welcome_call: 0}}
  names:
    cafes:
      What if it had been 3 degrees warmer?: {do: {Temperature(°C): {shift: 3}}}
      如果气温下降5度: {do: {Temperature(°C): {shift: -5}}}
      What if it hadn't rained?: {do: {Rainfall(mm): 0}}
      What if rain is 5mm?: {do: {Rainfall(mm): 5}}
      Profit if Latte prices rose 5%:
        {do: {menu_price: {scale: 1.05}}, where: {product: [Latte Large, Latte Small]}}
      Cups and profit if prices rose 5%: {outcome: cups_sold, also: [profit], do: {menu_price: {scale: 1.05}}}
    media:
      Cut all marketing spend by 10%:
        {do: {tv_spend: {scale: 0.9}, search_spend: {scale: 0.9}, podcast: {scale: 0.9}}}
  the calendar:
    cafes:
      Profit on weekends between 7am and 9am: {when: {weekday: [sat, sun], hour: [7, 8]}}
      工作日下午2点到4点的利润: {when: {weekday: [mon, tue, wed, thu, fri], hour: [14, 15]}}
      Profit last Tuesday: {window: {start: "2024-09-17", end: "2024-09-17"}}
      Profit next month: {window: {start: "2024-10-01", end: "2024-10-31"}}
    media:
      Forecast signups for November and December: {window: {start: "2024-11-01", end: "2024-12-31"}}
      Signups for the next 12 weeks if we spend the same as last year: {horizon: 12, outlook: last_year}
      What would doubling TV have done to this year's signups?:
        {do: {tv_spend: {scale: 2}}, window: {start: "2024-01-01"}}

asked back:
  total or each:
    media:
      Spend $50k on podcast in Q1 2024:
        - {do: {podcast: {set_total: 50000}}, window: *q1}
        - {do: {podcast: {set: 50000}}, window: *q1}
      2024年第一季度播客花5万:
        - {do: {podcast: {set_total: 50000}}, window: *q1}
        - {do: {podcast: {set: 50000}}, window: *q1}
  set or add:
    media:
      Put $600k into TV in Q1 2024:
        - {do: {tv_spend: {shift_total: 600000}}, window: *q1}
        - {do: {tv_spend: {set_total: 600000}}, window: *q1}
  past or future:
    media:
      Double TV for 4 weeks:
        - {do: {tv_spend: {scale: 2}}, horizon: 4}
        - {do: {tv_spend: {scale: 2}}, window: {start: "2024-09-02"}}
  a slip of the keys:
    gyms:
      What if distnace fell by half?:
        - {do: {distance_km: {scale: 0.5}}}
  nothing to offer:
    cafes:
      Bean costs go up 8% and we absorb half of it: []
