package books

import (
	"fmt"
	"strings"
)

// customer is a person or a firm. The lists of names are short enough that some have namesakes.
type customer struct {
	number, name string
	variants     []string // what banks make of the name
	account      string
	isKnown      bool // the ledger's owner has its account on file
	isChinese    bool
}

var walkIn = &customer{number: "C000000", name: "门店零售"}

var (
	// Characters, each with its pinyin.
	surnames = strings.Fields("王wang 李li 张zhang 刘liu 陈chen 杨yang 黄huang 赵zhao 吴wu 周zhou 徐xu 孙sun 马ma 朱zhu 胡hu 郭guo 何he 高gao 林lin 罗luo 郑zheng 梁liang 谢xie 宋song 唐tang 许xu 韩han 冯feng 邓deng 曹cao")
	given    = strings.Fields("伟wei 芳fang 娜na 敏min 静jing 丽li 强qiang 磊lei 军jun 洋yang 勇yong 艳yan 杰jie 娟juan 涛tao 明ming 超chao 秀xiu 霞xia 平ping 刚gang 英ying 华hua 文wen 建jian 国guo 志zhi 红hong 玉yu 晓xiao 海hai 波bo 宁ning 欣xin 宇yu 婷ting 浩hao 雪xue 俊jun 慧hui")
	brands   = strings.Fields("华hua 信xin 达da 恒heng 通tong 盛sheng 泰tai 鑫xin 源yuan 瑞rui 丰feng 宏hong 远yuan 东dong 新xin 创chuang 嘉jia 润run 博bo 凯kai 康kang 德de 安an 隆long 兴xing 联lian 中zhong 天tian 金jin 宝bao 永yong 汇hui 光guang 正zheng 美mei 科ke")
	cities   = strings.Fields("北京 上海 深圳 广州 杭州 南京 苏州 成都 武汉 天津 重庆 宁波 青岛 厦门 西安 长沙")
	trades   = strings.Fields("科技 贸易 物流 电子 食品 建材 机械 服饰 医药 信息技术 文化传媒 餐饮管理")

	traditional = strings.NewReplacer("张", "張", "刘", "劉", "陈", "陳", "杨", "楊", "华", "華", "国", "國", "东", "東", "贸", "貿", "电", "電", "达", "達", "伟", "偉", "兴", "興")

	firstNames = strings.Fields("James Mary Robert Linda José María Jürgen Anna François Chloé Mohammed Fatima Wei Priya Raj Olga Ivan Sofia Luca Emma Noah Liam Aisha Kenji Yuki Søren Ingrid Pedro Ana David Sarah Michael Laura Thomas Julia Daniel Elena Omar Grace Peter")
	stems      = strings.Fields("Ander Berg Black Brook Carl Dal East Fair Gold Green Hart Hill John King Lang Lind Mar Mül Nor Oak Peter Red Ros Schön Silver Stein Stone Thom Wal West White Wil Wood Gar Fern Kowal Nov Mor Ash Bren")
	endings    = strings.Fields("son sen man ton field wood berg ler er ley ford ski ez ini well by ström ak land worth")
	lines      = strings.Fields("Trading Logistics Foods Engineering Systems Textiles Consulting Supplies Motors Pharma Media Holdings")
	forms      = [][2]string{{"Ltd", "Limited"}, {"GmbH", "G.m.b.H."}, {"Inc.", "Incorporated"}, {"LLC", "L.L.C."}, {"S.A.", "SA"}, {"Co., Ltd.", "Company Limited"}}

	unaccented = strings.NewReplacer("é", "e", "í", "i", "ü", "ue", "ç", "c", "ø", "o", "ö", "oe")
)

// character returns one of a list, and its pinyin.
func (b *Books) character(from []string) (string, string) {
	entry := pick(b, from)
	return entry[:3], strings.ToUpper(entry[3:])
}

func (b *Books) newCustomer(i int) *customer {
	c := &customer{number: fmt.Sprintf("C%06d", i+1), account: "62" + b.digits(14), isKnown: b.chance(50), isChinese: b.chance(55)}
	switch isFirm := b.chance(65); {
	case c.isChinese && isFirm:
		first, firstSound := b.character(brands)
		second, secondSound := b.character(brands)
		city, brand, trade := pick(b, cities), first+second, pick(b, trades)
		c.name = city + brand + trade + "有限公司"
		c.variants = []string{city + brand + trade, city + "市" + brand + trade + "有限公司", brand + trade + "（" + city + "）有限公司", city + brand + trade + "有限责任公司",
			brand + trade + "公司", c.name + pick(b, cities) + "分公司", cut(c.name, 10), traditional.Replace(c.name), firstSound + secondSound + " CO LTD"}
	case c.isChinese:
		family, familySound := b.character(surnames)
		last, sound := b.character(given)
		var middle, middleSound string
		if b.chance(80) {
			middle, middleSound = b.character(given)
		}
		c.name = family + middle + last
		c.variants = []string{family + " " + middle + last, "*" + middle + last, c.name + "（个人）", "支付宝-" + c.name, traditional.Replace(c.name), familySound + " " + middleSound + sound}
	case isFirm:
		core, form := pick(b, stems)+pick(b, endings)+" "+pick(b, lines), pick(b, forms)
		c.name = core + " " + form[0]
		capitals := strings.ToUpper(unaccented.Replace(c.name))
		c.variants = []string{capitals, capitals, core, core + " " + form[1], cut(capitals, 18), b.misspell(c.name), "The " + core + " Group", strings.ReplaceAll(capitals, " ", "")}
	default:
		first, last := pick(b, firstNames), pick(b, stems)+pick(b, endings)
		c.name = first + " " + last
		capitals := strings.ToUpper(unaccented.Replace(c.name))
		c.variants = []string{capitals, capitals, last + ", " + first, cut(first, 1) + ". " + last, "MR/MS " + capitals, first + " " + cut(pick(b, firstNames), 1) + " " + last, b.misspell(c.name)}
	}
	return c
}

func (b *Books) misspell(name string) string {
	runes := []rune(name)
	i := b.between(1, len(runes)-2)
	if b.chance(50) {
		return string(runes[:i]) + string(runes[i+1:])
	}
	runes[i], runes[i+1] = runes[i+1], runes[i]
	return string(runes)
}

// payer returns what the bank shows of who paid. Now and then that is someone else, or nobody.
func (b *Books) payer(c *customer, channel string) (name, account string) {
	switch n := b.IntN(100); {
	case n < 3:
		c = b.newCustomer(-1)
	case n < 4:
		return "", ""
	}
	if name = c.name; b.chance(55) {
		name = pick(b, c.variants)
	}
	if channel == transfer {
		account = choose(b, odds[string]{{70, c.account}, {10, "62" + b.digits(14)}, {20, ""}})
	}
	return name, account
}
