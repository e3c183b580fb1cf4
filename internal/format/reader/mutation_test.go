package reader

import (
	"flag"
	"math/rand/v2"
	"testing"
)

var mutations = flag.Int("mutations", 20, "altered copies of each file to read")

func mutate(r *rand.Rand, content string) string {
	for range 1 + r.IntN(3) {
		if content == "" {
			break
		}
		at, from := r.IntN(len(content)), r.IntN(len(content))
		other := content[from:min(len(content), from+1+r.IntN(40))]
		switch r.IntN(4) {
		case 0:
			content = content[:at] + content[min(len(content), at+len(other)):]
		case 1:
			content = content[:at] + other + content[at:]
		case 2:
			content = content[:at] + other[:1] + content[at+1:]
		default:
			content = content[:at] + string([]byte{byte(r.Uint32())}) + content[at+1:]
		}
	}
	return content
}

// The fuzz targets go deeper, but this is many times as fast.
func TestAlteredFiles(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	sheet := parseCase("sheet", "id:text paid:decimal(2) day:date\n"+sheetRows)
	for _, whole := range append(allCases(t), unionPayCase(), parquetCase(t), sheet) {
		for range *mutations {
			c := whole
			if c.content = mutate(r, c.content); c.name == sheet.name {
				c.content = workbook(t, "", c.content)
			}
			t.Run(c.name, func(t *testing.T) { checkNumbers(t, c) })
		}
	}
}
