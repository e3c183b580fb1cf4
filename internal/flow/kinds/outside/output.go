package outside

import (
	"bufio"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

// The log gets the first lines that a program writes, and the last.
const (
	longestLine = 2000
	firstLines  = 2000
	firstBytes  = 256 << 10
	lastLines   = 50
)

// output takes a program's standard output and error as one.
type output struct {
	log     *slog.Logger
	masks   *strings.Replacer
	lines   int
	bytes   int
	tail    []string
	skipped int64
	latest  string
}

func newOutput(log *slog.Logger, secrets []string) *output {
	var parts, pairs []string
	for _, secret := range secrets {
		for line := range strings.Lines(secret) {
			parts = append(parts, strings.TrimSpace(line))
		}
	}
	slices.SortFunc(parts, func(a, b string) int { return len(b) - len(a) }) // one may hold another
	for _, part := range parts {
		if part != "" {
			pairs = append(pairs, part, "***")
		}
	}
	return &output{log: log, masks: strings.NewReplacer(pairs...)}
}

// last returns the latest line that says something.
func (o *output) last() string { return o.latest }

func (o *output) read(from io.Reader) {
	lines := bufio.NewReaderSize(from, 64<<10) // far above longestLine, so that a secret is masked before it is cut
	for inLine := false; ; {
		line, goesOn, err := lines.ReadLine()
		if err != nil {
			break
		} else if !inLine {
			o.add(string(line))
		}
		inLine = goesOn
	}
	if o.skipped > 0 {
		o.log.Warn("some output is left out", "lines", o.skipped)
	}
	for _, line := range o.tail {
		o.log.Info(line)
	}
}

func (o *output) add(line string) {
	line = fault.Shorten(strings.ToValidUTF8(strings.ReplaceAll(o.masks.Replace(line), "\x00", ""), "\ufffd"), longestLine)
	if strings.TrimSpace(line) == "" {
		return
	}
	if o.latest = strings.TrimSpace(line); o.lines < firstLines && o.bytes < firstBytes {
		o.lines, o.bytes = o.lines+1, o.bytes+len(line)
		o.log.Info(line)
	} else if o.tail = append(o.tail, line); len(o.tail) > lastLines {
		o.tail, o.skipped = o.tail[1:], o.skipped+1
	}
}
