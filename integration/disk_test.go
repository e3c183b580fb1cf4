//go:build integration && linux

package integration

import "testing"

// A limit on the size of files fails writes as a full disk does, and needs no privileges.
func TestFullDisk(t *testing.T) {
	for _, c := range []struct{ full, memory, mend string }{
		{"result", "--memory=1GiB", "--out"},
		{"scratch", smallBudget, "--scratch"},
	} {
		t.Run(c.full, func(t *testing.T) {
			s := newSite(t)
			s.write("large.csv", 1_000_000)
			limited := append([]string{"sh", "-c", `ulimit -f 200 && exec "$@"`, "sh"}, s.command("large.csv", c.memory)...)
			s.start(limited).exits(2, "free some space", c.mend)
			s.keptEarlierResult()
			s.leftNothing()
		})
	}
}
