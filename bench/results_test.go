package bench

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
)

// resultKinds make what tools return: at least size bytes, different for each seed.
var resultKinds = []struct {
	name string
	make func(random *rand.Rand, size int) string
}{{"records", records}, {"source", source}, {"cjk", cjk}, {"image", image}}

func fill(size int, separator string, piece func() string) string {
	var text strings.Builder
	for text.WriteString(piece()); text.Len() < size; {
		text.WriteString(separator + piece())
	}
	return text.String()
}

func anyOf(random *rand.Rand, words string) func() string {
	list := strings.Fields(words)
	return func() string { return list[random.IntN(len(list))] }
}

// records is an issue tracker's listing, with new links and addresses in every record.
func records(random *rand.Rand, size int) string {
	word := anyOf(random, "the build fails when a cache is cold and login page shows wrong date after upgrade on slow network please add test for export")
	return "[" + fill(size, ",", func() string {
		number, user := random.IntN(1e6), madeUpWord(random.Uint64N(5000))
		return fmt.Sprintf(`{"number":%d,"url":"https://tracker.example/app/issues/%[1]d","state":"open","title":%q,"assignee":{"login":%q,"email":"%[3]s@corp.example"},`+
			`"labels":[%q,%q],"comments":%d,"updated_at":"2030-%02d-14T09:%02d:00Z","body":%q}`,
			number, fill(40, " ", word), user, word(), word(), random.IntN(30), 1+random.IntN(12), random.IntN(60), fill(250, " ", word))
	}) + "]"
}

func source(random *rand.Rand, size int) string {
	name := anyOf(random, "user order token cache request item session row config file message queue")
	verb := anyOf(random, "load parse update delete send check merge render")
	return fill(size, "\n\n", func() string {
		return fmt.Sprintf("def %[1]s_%[2]s(self, %[3]s_id: int, retries=%[4]d) -> dict:\n    \"\"\"Returns the %[2]s of one %[3]s.\"\"\"\n"+
			"    %[2]s = self.%[3]ss.get(%[3]s_id)\n    if %[2]s is None or %[2]s.size > 0x%[5]X:\n        raise ValueError(f\"no %[2]s for {%[3]s_id}\")\n"+
			"    logger.debug(\"%[1]s %%s\", %[2]s.name)\n    return {\"%[2]s\": %[2]s.%[6]s(), \"path\": os.path.join(self.root, \"%[3]s.json\")}\n",
			verb(), name(), name(), random.IntN(9), random.Uint32(), verb())
	})
}

func cjk(random *rand.Rand, size int) string {
	word := anyOf(random, "今天 会议 讨论 了 明年 的 预算 ， 产品 发布 时间 推迟 到 春天 。 用户 系统 数据 図書館 は 午後 から 開き ます 、 プロジェクト 회의는 내일 열립니다")
	return fill(size, "\n", func() string { return fill(300, "", word) })
}

func image(random *rand.Rand, size int) string {
	pixels := make([]byte, size*3/4)
	for i := range pixels {
		pixels[i] = byte(random.Uint32())
	}
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString(pixels)
}
