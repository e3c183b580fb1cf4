package workspace

import (
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/connect"
)

// Each line is an allowed host, what is asked about, the name that led there, and the answer. Nothing is dialled.
const reaches = `
bank.example:22            bank.example:22            -                  yes
Bank.Example.              BANK.example.:443          -                  yes
sftp://u:p@bank.example/in bank.example:22            -                  yes
bank.example:22            bank.example:23            -                  no
*.bank.example             a.b.bank.example:1         -                  yes
*.bank.example             otherbank.example:1        -                  no
银行.example               xn--jn2a72x.example:1      -                  yes
bank.example               203.0.113.9:1              bank.example:1     yes
bank.example               203.0.113.9:1              -                  no
bank.example               10.0.0.5:1                 bank.example:1     no
bank.example,private       10.0.0.5:1                 bank.example:1     yes
bank.example,private       127.0.0.1:1                bank.example:1     no
bank.example,private       169.254.0.7:1              bank.example:1     no
localhost:5432             [::1]:5432                 localhost:5432     yes
localhost:5432             127.0.0.1:5432             -                  no
*                          203.0.113.9:1              -                  yes
*                          :1                         -                  no
*                          0.0.0.0:1                  -                  no
*                          [::ffff:10.0.0.5]:1        -                  no
*                          [64:ff9b::a00:5]:1         -                  no
*                          [fe80::1%eth0]:1           -                  no
*,private                  10.0.0.5:1                 -                  no
10.0.0.0/24:5432           10.0.0.5:5432              db.example:5432    yes
10.0.0.0/24:5432           db.example:5432            -                  no
10.0.0.0/24                10.0.1.5:1                 -                  no
0.0.0.0/0                  203.0.113.9:1              -                  yes
0.0.0.0/0                  127.0.0.1:1                -                  no
[fd00::5]:22               [fd00::5]:22               -                  yes
`

func TestWhatAnAllowedHostAdmits(t *testing.T) {
	for line := range strings.Lines(strings.TrimSpace(reaches)) {
		words := strings.Fields(line)
		typed, private := strings.CutSuffix(words[0], ",private")
		p, err := parseHost(typed)
		if err != nil {
			t.Fatal(err)
		}
		hosts, asked := []Host{{Host: p.String(), Private: private, Workspace: "ours"}}, connect.Access{Name: words[1], Via: strings.Trim(words[2], "-")}
		if err := admitHost(hosts, "ours", asked); (err == nil) != (words[3] == "yes") {
			t.Errorf("%s: %v", line, err)
		}
		if admitHost(hosts, "theirs", asked) == nil {
			t.Errorf("%s holds for another workspace", line)
		}
	}
	for _, typed := range []string{"", "a b", "bank.example:0", "bank.example:ssh", "*bank.example", "10.0.0.*", "10.0.0.256", "s3://bucket"} {
		if p, err := parseHost(typed); err == nil {
			t.Errorf("%q is taken for %s", typed, p)
		}
	}
}
