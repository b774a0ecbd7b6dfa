# Chinese words. en.yaml explains the keys, and holds the symbols.

words:
  IF: >-
    如果 | 假如 | 假设 | 假定 | 要是 | 若 | 若是 | 倘若 | 假使 | 如若 | 万一 | 一旦 | 设想 | 试想
  IF + NOT: 要不是 | 若非 | 如果不是因为
  WHEN: 当 | 每当
  WHERE: 其中
  AT_TIMES: 时 | 的时候 | 时候
  AND: >-
    和 | 与 | 及 | 以及 | 并 | 并且 | 且 | 而且 | 同时 | 、 | 跟 | 然后 | 接着 | 而 | 但 | 但是 |
    另外 | 外加 | 再加上
  OR: 或 | 或者 | 或是 | 还是
  COMMA: 。 | 的话 | 那么 | 则 | 情况下 | 条件下 | 前提下
  VERSUS: 而不是 | 而非 | 对比 | 相比于 | 相较于 | 相对于 | 比起 | 相较 | 代替 | 取代
  COMPARED: 相比 | 比较 | 相比较
  WOULD: >-
    能 | 能够 | 可以 | 可能 | 会不会 | 是否 | 能否 | 多少 | 多大 | 怎样 | 怎么样 | 如何 | 怎么 |
    什么 | 啥 | 咋样 | 是不是 | 有没有 | 几成 | 百分之多少 | 百分之几 | 百分比 | 多高 | 多低 |
    多久 | 多长 | 咋 | 几
  FORECAST: 预测 | 预报 | 展望
  FUTURE: 将来 | 以后会
  EFFECT: 影响 | 效果 | 作用 | 效应 | 造成 | 导致 | 带来 | 带动 | 拉动 | 引起
  NOT: 没有 | 没 | 不 | 无 | 未 | 不是 | 不再 | 从未 | 从不 | 不曾 | 未曾 | 从来不 | 别
  EXCEPT: 除 | 除了 | 除去 | 排除 | 不含 | 不包括 | 不包含 | 剔除 | 非 | 不算
  ASIDE: 以外 | 之外 | 外 | 除外
  OTHER: 其他 | 其它 | 其余 | 别的
  TOO: 也 | 还
  IGNORE: 忽略 | 不考虑 | 忽视
  ALL: 所有 | 全部 | 全体 | 整个 | 全
  IN: 在 | 对于 | 针对 | 给 | 向 | 于
  "ON": 对
  TO: 到 | 至 | 为 | 成 | 等于
  FROM: 从 | 由
  SINCE: 自 | 自从
  THROUGH: 截至 | 截止 | 截止到 | 截至到 | 直到 | 直至
  ONWARD: 以来 | 起 | 开始 | 至今 | 及以后 | 及之后 | 到现在
  LATER: 之后 | 以后 | 后
  EARLIER: 之前 | 以前
  FIRST: 前 | 头 | 最初
  BETWEEN: 介于
  AMID: 之间
  IS: 是
  UP: >-
    提高 | 提升 | 增加 | 上调 | 上涨 | 上升 | 增长 | 涨 | 加 | 升 | 升高 | 调高 | 增大 | 加大 |
    抬高 | 增 | 提 | 追加 | 上浮 | 扩大 | 调大 | 高出 | 多出 | 增多 | 加上 | 拉高 | 额外 | 暴涨 |
    飙升 | 猛增 | 激增 | 延长 | 拉长 | 增派 | 加投 | 上去 | 提上去 | 增投 | 拉升 | 走高 | 调升 |
    添 | 新增 | 增量
  DOWN: >-
    降低 | 下降 | 减少 | 下调 | 下跌 | 降 | 减 | 跌 | 调低 | 减小 | 削减 | 缩减 | 掉 | 砍 | 砍掉 |
    压低 | 下滑 | 缩小 | 调小 | 下浮 | 压缩 | 减去 | 减掉 | 损失 | 调减 | 直降 | 立减 | 暴跌 |
    骤降 | 大跌 | 缩短 | 下来 | 降下来 | 走低 | 调降 | 节省 | 省 | 回落 | 缩 | 削 | 裁
  UP adjective: 多 | 高 | 大 | 更多 | 更高
  DOWN adjective: 少 | 低 | 小 | 更少 | 更低
  UP + CONCEPT price: 涨价 | 提价 | 加价 | 贵
  DOWN + CONCEPT price: 降价 | 减价 | 便宜
  CHANGE + CONCEPT price: 调价
  UP + CONCEPT temperature: 升温 | 热
  DOWN + CONCEPT temperature: 降温 | 冷
  SET: >-
    设 | 设置 | 设定 | 定 | 固定 | 达到 | 放 | 摆 | 摆放 | 置 | 控制 | 改用 | 换用 | 改为 | 调为 |
    压 | 拉 | 卖到
  SET + TO: 定在 | 固定在 | 控制在 | 保持在 | 维持在 | 设在 | 稳定在
  CHANGE: >-
    改 | 调 | 调整 | 变 | 改变 | 变化 | 变动 | 换 | 更换 | 切换 | 修改 | 移 | 挪 | 转 | 转移 |
    划拨
  STOP: >-
    停 | 停止 | 停掉 | 暂停 | 取消 | 关闭 | 关掉 | 关 | 去掉 | 停投 | 停用 | 停发 | 撤掉 | 撤销 |
    归零 | 清零 | 禁用 | 去除 | 避免 | 全部砍掉 | 完全砍掉 | 否 | 下线 | 撤 | 停了 | 全停 | 关停
  USE: >-
    有 | 做 | 搞 | 用 | 使用 | 采用 | 开 | 开启 | 打开 | 启用 | 开展 | 启动 | 发 | 发送 | 推送 |
    收到 | 看到 | 享受 | 提供 | 实行 | 实施 | 保持 | 维持 | 保留 | 发放 | 送 | 赠送 | 派发 | 安排 |
    上线 | 推 | 推出 | 参加 | 开通 | 拿到 | 领 | 接受 | 执行 | 办 | 联系 | 打电话
  MULTIPLY: 乘 | 乘以
  DIVIDE: 除以
  MATCH: 跟随 | 对齐 | 看齐 | 持平 | 一样 | 相同 | 一致 | 跟进
  DISCOUNT: 优惠 | 折扣 | 让利 | 打折
  UNCHANGED: 不变 | 不动 | 照旧 | 原样
  FACTOR 2: 翻倍 | 加倍 | 翻番 | 翻一倍 | 翻一番 | 翻了一倍 | 翻了一番 | 翻个倍 | 双倍 | 倍增
  FACTOR 4: 翻两番 | 翻了两番
  FACTOR 8: 翻三番
  FACTOR 0.5: 减半 | 砍半 | 折半 | 腰斩
  FRACTION 0.5: 一半 | 半
  REBATE 50: 对折 | 半价
  TIMES added: 倍
  POINTS: 百分点
  POINTS loose: 个点
  CURRENT: 原来 | 原先 | 现在 | 目前 | 当前 | 实际 | 现有 | 现状 | 平时 | 原 | 历史 | 原有
  CURRENT + CONCEPT price: 原价 | 现价
  THAN: 比 | 较
  COMPARE gt: 高于 | 大于 | 超过 | 多于 | 超出
  COMPARE gte: 不低于 | 不小于 | 不少于 | 至少 | 大于等于 | 大于或等于
  COMPARE lt: 低于 | 小于 | 少于 | 不到 | 不足
  COMPARE lte: 不高于 | 不大于 | 不超过 | 至多 | 最多 | 小于等于 | 小于或等于
  COMPARE ne: 不等于
  OR_SO gte: 以上 | 及以上 | 或以上
  OR_SO lt: 以下
  OR_SO lte: 及以下 | 或以下 | 以内
  SIGN -1: 负 | 零下
  SUM: 总 | 总计 | 合计 | 总和 | 总共 | 一共 | 累计 | 总量 | 总额 | 总数 | 共
  MEAN: 平均 | 均值 | 平均值 | 人均
  MEAN + PER + SPAN d: 日均
  MEAN + PER + SPAN w: 周均
  MEAN + PER + SPAN mo: 月均
  MEAN + PER + SPAN y: 年均
  GROUP: 按 | 按照 | 分 | 逐 | 不同
  EACH: 每 | 各 | 各个 | 每一 | 每家 | 每位 | 每个 | 每条 | 每名
  GROUP + SPAN mo: 月度
  PER + SPAN d: 天天
  LAST: 上个 | 上一 | 上一个
  LAST + SPAN w: 上周 | 上星期 | 上礼拜
  LAST + SPAN mo: 上月
  LAST + SPAN q: 上季度
  LAST + SPAN d: 昨天 | 昨日
  RECENT: 过去 | 最近 | 近 | 最后
  NEXT: 未来 | 接下来 | 今后 | 下个 | 下一 | 下一个 | 往后 | 后续 | 随后
  NEXT + SPAN w: 下周 | 下星期 | 下礼拜
  NEXT + SPAN mo: 下月
  NEXT + SPAN q: 下季度 | 下个季度 | 下一季度
  NEXT + SPAN y: 明年
  NEXT + SPAN d: 明天 | 明日
  THIS: 本 | 这个 | 这
  THIS + SPAN d: 今天 | 今日
  YEARS_AGO 0: 今年 | 本年 | 本年度
  YEARS_AGO 1: 去年 | 上一年 | 上年
  YEARS_AGO 2: 前年
  ALL_YEAR: 全年 | 整年 | 一整年
  HALF_YEAR 1: 上半年
  HALF_YEAR 2: 下半年
  NO_DATES: >-
    年初 | 年底 | 月初 | 月底 | 上上 | 上上个 | 上上周 | 上上月 | 下下 | 下下个 | 下下周 | 下下月 |
    大前年
  NUMBER 6 + SPAN mo: 半年
  SPAN m: 分钟
  SPAN h: 小时 | 钟头
  SPAN d: 天 | 日
  SPAN w: 周 | 星期 | 礼拜
  SPAN mo: 月 | 月份
  SPAN q: 季度 | 个季度 | 季
  SPAN y: 年 | 年份 | 年度
  SPAN step: 期 | 步
  UNIT cny: 元 | 元钱 | 人民币 | 元人民币
  UNIT cny*10000: 万元
  UNIT cny*0.1: 角
  UNIT money: 块 | 块钱
  UNIT money*0.1: 毛 | 毛钱
  UNIT money*0.01: 分钱
  UNIT usd: 美元 | 美金 | 刀
  UNIT usd*0.01: 美分
  UNIT eur: 欧元
  UNIT gbp: 英镑
  UNIT degree: 度
  UNIT celsius: 摄氏度
  UNIT fahrenheit: 华氏度
  UNIT kwh: 千瓦时 | 度电
  UNIT kw: 千瓦
  UNIT kg: 公斤 | 千克
  UNIT m/s: 米每秒 | 米/秒
  UNIT y: 岁
  YIELD sales units revenue: 卖 | 卖出 | 售出
  YIELD profit revenue: 赚 | 挣 | 钱
  YIELD output: 发电 | 电
  MEASURE: 支出 | 费用 | 费 | 广告 | 活动 | 力度 | 方式 | 角度 | 状态 | 位置 | 金额 | 投放量 | 收
  ROWS: >-
    用户 | 客户 | 顾客 | 人 | 人群 | 门店 | 店 | 店铺 | 地区 | 区域 | 城市 | 市场 | 日子 | 时段 |
    那些天 | 站点 | 记录 | 市 | 患者 | 病人 | 群体 | 客群 | 账户 | 分店 | 车间 | 工厂 | 仓库 |
    酒店
  THING: >-
    光伏板 | 电池板 | 太阳能板 | 组件 | 光伏组件 | 面板 | 板子 | 电站 | 产品 | 商品 | 公司 | 天气
  SKIP: >-
    的 | 了 | 吗 | 呢 | 吧 | 啊 | 呀 | 过 | 把 | 将 | 被 | 让 | 使 | 我 | 我们 | 咱们 | 你 | 请 |
    请问 | 帮 | 帮我 | 帮忙 | 给我 | 告诉我 | 想知道 | 想 | 一下 | 看 | 看看 | 看下 | 算 | 算算 |
    算下 | 计算 | 估计 | 估算 | 预计 | 预估 | 评估 | 分析 | 模拟 | 查看 | 显示 | 展示 | 列出 |
    给出 | 统计 | 汇总 | 拆分 | 细分 | 分组 | 划分 | 分别 | 分开 | 来看 | 来说 | 个 | 家 | 号 |
    都 | 均 | 就 | 又 | 再 | 先 | 一直 | 始终 | 总是 | 一律 | 统一 | 完全 | 全面 | 当时 | 当初 |
    那 | 那次 | 那场 | 这次 | 这场 | 一次 | 已 | 已经 | 曾 | 曾经 | 本来 | 发生 | 出现 | 遇到 |
    来 | 产生 | 进行 | 打 | 处于 | 期间 | 内 | 之内 | 里 | 中 | 上 | 为止 | 情况 | 结果 | 水平 |
    表现 | 数量 | 差别 | 差异 | 区别 | 差 | 大概 | 大约 | 约 | 左右 | 到底 | 究竟 | 它 | 剩 |
    剩下 | 老板 | 领导 | 你好 | 谢谢 | 麻烦 | 问 | 知道 | 查 | 测算 | 了解 | 下 | 嘛 | 么 | 哈 |
    啦 | 要 | 打算 | 计划 | 考虑 | 决定 | 选择 | 直接 | 当年 | 得到 | 获得 | 将是 | 具体 | 相应 |
    继续 | 着 | 样 | 得 | 一起 | 基础上 | 其他不变 | 其他条件不变 | 件 | 「 | 」 | 《 | 》 | 【 |
    】
  WHY: >-
    为什么 | 为何 | 为啥 | 原因 | 什么原因 | 怎么回事 | 咋回事 | 解释 | 归因 | 怎么了 | 因素 |
    是什么导致 | 缘故
  UNUSUAL: >-
    这么 | 那么多 | 这么多 | 异常 | 突然 | 明显 | 大幅 | 反常 | 偏 | 特别 | 如此 | 厉害 | 差距
  UP + MEASURE spend: 再投 | 再花 | 再投入 | 多投 | 多花
  DOWN + MEASURE spend: 少投 | 少花
  MEASURE spend: 投 | 花 | 投放 | 花费
  MEASURE invest: 投入
  BUDGET: 预算 | 经费
  RATE: 率 | 概率 | 比例 | 几率 | 可能性
  WOULD would: 会 | 将会
  WOULD + COUNT: >-
    多少人 | 多少个 | 多少位 | 多少名 | 多少单 | 多少次 | 多少辆 | 多少件 | 多少台 | 多少笔 |
    几个 | 多少户
  COUNT: 人数 | 个数 | 次数
  SHOULD: 应该 | 该 | 应 | 应当
  NEED: 需要 | 才能 | 必须 | 需 | 才 | 得要
  BEST: 最优 | 最佳 | 最好 | 最合适 | 合适 | 最划算 | 优化 | 最合理 | 建议 | 推荐 | 最理想
  GOAL max: 最大化 | 尽量高 | 尽可能高
  GOAL min: 最小化 | 尽量低 | 尽可能低 | 降到最低
  GOAL max + YIELD profit revenue: 最赚钱
  EXTREME max: 最高 | 最大 | 峰值 | 最大值 | 最高值 | 高峰
  EXTREME min: 最低 | 最小 | 最少 | 最小值 | 最低值
  QUANTILE 0.5: 中位数
  MOST: 最 | 最明显 | 最有效 | 最管用 | 最强 | 最有用
  SPLIT: 分配 | 怎么分 | 如何分 | 配置 | 分给 | 分到 | 组合
  TARGET: 目标 | 优先 | 瞄准 | 实现 | 做到 | 触达
  WHO: 谁 | 哪些人
  WHICH: 哪些 | 哪个 | 哪 | 哪类 | 哪种 | 哪一个 | 哪家 | 哪几个 | 哪项 | 哪条 | 哪部分 | 哪一类
  WORTH: 值得
  RESPOND: 反应 | 响应 | 受益
  RANK: 排序 | 排名 | 排个序
  RULES: 规则 | 策略
  USING: 根据 | 依据 | 基于
  CAPACITY: 名额 | 限额 | 上限
  KNOWN: 已知
  TRY: 试 | 试试 | 试一下 | 测试 | 尝试 | 试算 | 扫描
  CONTRAST: 对比一下 | 比较一下
  EXPLORE: 探索
  LEVERS: 杠杆 | 手段 | 抓手 | 办法 | 措施 | 可控因素 | 参数 | 做什么 | 做些什么 | 可调因素
  CHANNELS: 渠道
  CHANNELS all: 营销 | 媒体 | 所有渠道 | 全部渠道 | 所有广告 | 全部广告 | 所有投放 | 市场费用
  ROI: >-
    投资回报率 | 投资回报 | 回报率 | 回报 | 投入产出比 | 投产比 | 贡献 | 贡献度 | 边际 | 边际收益 |
    敏感 | 敏感度 | 性价比 | 来自
  ACCURACY: >-
    准 | 准不准 | 准确 | 准确率 | 准确度 | 精度 | 误差 | 回测 | 靠谱 | 可靠 | 靠不靠谱 | 可信 |
    偏差 | 多准
  ORIGINS: 起点 | 轮
  AHEAD: 提前
  STRIDE: 步长 | 间隔 | 每隔 | 一档
  PASS: 转嫁 | 传导
  REPEAT: 沿用 | 照搬 | 重复
  PRIOR: 环比 | 上期
  PRIOR y: 同比 | 去年同期 | 上年同期
  PRIOR w: 前一周
  PRIOR d: 前一天
  PRIOR mo: 前一个月
  ONLY: 只 | 仅 | 只有 | 仅仅 | 仅限
  OVERALL: 整体 | 总体 | 全场 | 所有人 | 全员 | 全公司 | 全网 | 全国 | 大家 | 全线
  EFFECT + LOST: 损失了
  WITH: 因为 | 因 | 由于
  WEEKDAY mon tue wed thu fri: 工作日
  DAYPART 6-12: 早上 | 上午 | 早晨 | 早
  DAYPART 0-6: 凌晨
  DAYPART 11-14: 中午
  DAYPART 12-18: 下午
  DAYPART 18-22: 晚上 | 傍晚 | 晚 | 晚间
  SEASON 3: 春天 | 春季
  SEASON 6: 夏天 | 夏季
  SEASON 9: 秋天 | 秋季
  SEASON 12: 冬天 | 冬季
  DAYS_ON 2: 后天
  DAYS_ON -2: 前天
  UNIT mm: 毫米
  UNIT mm*10: 厘米
  UNIT km: 公里 | 千米
  UNIT kg*1000: 吨
  SPAN s: 秒
  FILLER: >-
    模型 | 数据 | 一点点儿 | 大致 | 差不多 | 是多少呢 | 方案 | 时间 | 系统 | 主要 | 方面 | 到时 |
    到时候 | 能不能帮我 | 我想 | 想看 | 看一下 | 算一下 | 查一下 | 一遍 | 一个 | 一些 | 这些 |
    那些 | 这样 | 那样 | 的情况 | 走势 | 趋势 | 各是 | 名 | 位 | 台 | 辆 | 条 | 笔 | 份 | 张 | 次 |
    量 | 数 | 值 | 额 | 可 | 所 | 之 | 其 | 地 | 去 | 出 | 出来 | 起来 | 一般 | 通常 | 实际上 |
    真的 | 然 | 希望 | 想要 | 准备 | 要求 | 以往 | 历史上 | 整体上 | 逐个 | 列 | 列一下 | 跑 |
    跑一下 | 有效 | 有用
  ROWS some: 会员 | 员工 | 学生 | 学员
  ROI demand: 弹性 | 弹性系数

synonyms:
  price: 价格 | 售价 | 定价 | 单价 | 价钱 | 价
  discount: 折扣 | 折扣率
  temperature: 气温 | 温度 | 环境温度
  sales: 销售 | ~销量 | ~销售量 | ~销售额
  units: 销量 | 销售量
  revenue: 收入 | 营收 | 营业额 | 销售额 | 营业收入
  profit: 利润 | 盈利
  cost: 成本
  output: 发电量 | 产量 | 出力 | 电量
  competitor price: >-
    竞品价格 | 竞争对手价格 | 竞争对手的价格 | 对手价格 | 竞品的价格 | 竞品售价 | 竞争对手 | 竞品
  module temperature: 组件温度 | 面板温度 | 电池板温度
  wind speed: 风速
  tilt: 倾角 | 倾斜角 | 倾斜角度
  age: 年龄
  email: 邮件 | 电子邮件
  advertising: 广告费 | 广告投放 | 广告投入 | 广告支出 | 广告预算 | ~广告
  tv: 电视
  signups: 注册量 | 注册数 | 注册 | 注册人数
  holiday: 节假日 | 假日
  workday: 工作日
  store: 门店 | 店铺 | 商店 | 店
  region: 区域 | 地区 | 大区
  city: 城市
  state: 州
  country: 国家
  north: 北区 | 北部 | 北方
  south: 南区 | 南部 | 南方
  east: 东区 | 东部
  west: 西区 | 西部
  wash: 清洗 | 清洗后 | 洗 | 清洁 | 干净 | 洗干净 | 清洗干净
  dirty: 脏 | 未清洗 | 积灰
  storm: 风暴 | 暴风雨
  typhoon: 台风
  hurricane: 飓风
  strike: 罢工
  outage: 故障 | 停机 | 宕机 | 停电
  promotion: 促销
  pandemic: 疫情
  rain: 降雨 | 降雨量 | 下雨 | 雨 | 雨量 | 降水 | 降水量
  snow: 降雪 | 降雪量 | 下雪 | 雪
  humidity: 湿度
  churn: 流失 | 流失率 | ~退订
  cancellation: 取消率 | 退订 | ~流失
  purchase: 购买 | ~下单 | ~买 | ~转化
  conversion: 转化 | 转化率
  renewal: 续费 | 续订 | 续约
  retention: 留存
  orders: 订单 | 订单量 | 订单数 | 单量
  bookings: 预订 | 预订量
  visits: 客流 | 客流量 | 访问量 | 流量
  product: 产品 | 商品 | 单品
  staff: 人手 | 员工数 | 人力
  coupon: 优惠券 | 券
  offer: 优惠
  search: 搜索 | 搜索广告
  social: 社交 | 社交媒体 | 社媒
  radio: 广播 | 电台
  margin: 毛利 | 利润率
  customer: 客户 | 顾客
  channel: 渠道
  plan: 套餐
  tenure: 在网时长
  wait: 等待时间 | 等待时长
  occupancy: 入住率
  direct mail: 直邮
  newspaper: 报纸

sentences:
  ask: "{}会是多少"
  result: 结果
  sum: 总{}
  mean: 平均{}
  if: 如果{}
  versus: 相比于{}
  without: 没有{}
  ignore: 忽略{}
  set: "{}设为{}"
  up: "{}增加{}"
  down: "{}减少{}"
  scale: "{}乘以{}"
  formula =: "{0}跟随{1}"
  formula *: "{0}设为{1}的{2}倍"
  formula +: "{0}比{1}高{2}"
  formula -: "{0}比{1}低{2}"
  between: 从{}到{}
  since: 自{}起
  until: 截至{}
  step: 第{}期
  where is: 其中{}是{}
  where ne: 其中{}不是{}
  where gt: 其中{}高于{}
  where gte: 其中{}不低于{}
  where lt: 其中{}低于{}
  where lte: 其中{}不高于{}
  horizon: 未来{}{}
  every: 每{}{}
  group: 按{}
  span step: 期
  span m: 分钟
  span h: 小时
  span d: 天
  span w: 周
  span mo: 个月
  span y: 年
  and: 并且
  or: 或
  comma: ，
  end: ？
