# Tables with names as real columns have them, in the form of the blind sets' tables.
gyms:
  spec:
    variables:
      MembershipFee: {role: lever, unit: USD}
      welcome_call: {role: lever, kind: binary, aliases: [回访]}
      Plan: {role: lever, kind: category}
      free_pt_sessions: {role: lever}
      age: {role: condition}
      distance_km: {role: condition}
      Club: {role: label}
      renewed: {role: outcome, kind: binary}
  columns:
    MembershipFee: {low: 19, high: 89}
    welcome_call: {levels: [0, 1]}
    Plan: {levels: [Annual, Flex, Off-peak]}
    free_pt_sessions: {low: 0, high: 6}
    age: {low: 16, high: 82}
    distance_km: {low: 0.1, high: 30}
    Club: {levels: [Camden, Leeds, Soho]}
    renewed: {levels: [0, 1]}
  timeline: null
cafes:
  spec:
    time: date
    entity: [cafe, product]
    variables:
      menu_price: {role: lever, unit: USD, aliases: [售价]}
      bean_cost: {role: condition, unit: USD}
      staff_hours: {role: lever, aggregate: sum, aliases: [工时]}
      happy_hour: {role: lever, kind: binary}
      Temperature(°C): {role: condition}
      Rainfall(mm): {role: condition}
      cups_sold: {role: outcome, aggregate: sum, aliases: [销量]}
      profit: {role: outcome, unit: USD, aggregate: sum, formula: (menu_price - bean_cost) * cups_sold}
  columns:
    cafe: {levels: [Dockside, Hilltop, Station]}
    product: {levels: [Latte Large, Latte Small, Mocha]}
    menu_price: {low: 2.5, high: 6.5}
    bean_cost: {low: 0.4, high: 1.2}
    staff_hours: {low: 4, high: 40}
    happy_hour: {levels: [0, 1]}
    Temperature(°C): {low: -6, high: 35}
    Rainfall(mm): {low: 0, high: 60}
    cups_sold: {low: 0, high: 600}
  timeline: {first: "2023-01-01T00:00:00", last: "2024-09-18T23:00:00", step: 1h}
media:
  spec:
    time: week
    variables:
      tv_spend: {role: lever, unit: USD, aggregate: sum}
      search_spend: {role: lever, unit: USD, aggregate: sum}
      podcast: {role: lever, unit: USD, aliases: [播客]}
      discount_pct: {role: lever}
      signups: {role: outcome, aggregate: sum}
  columns:
    tv_spend: {low: 0, high: 90000}
    search_spend: {low: 4000, high: 30000}
    podcast: {low: 0, high: 9000}
    discount_pct: {low: 0, high: 30}
    signups: {low: 200, high: 4000}
  timeline: {first: "2022-01-03", last: "2024-09-23", step: 1w}
