package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/tieout/tieout/internal/recon/report"
)

// lines prints answers as they come, since there may be any number of them: for a person, or as JSON Lines.
type lines struct {
	*bufio.Writer
	encoder *json.Encoder
}

func newLines(w io.Writer, asJSON bool) lines {
	l := lines{Writer: bufio.NewWriter(w)}
	if asJSON {
		l.encoder = json.NewEncoder(l.Writer)
		l.encoder.SetEscapeHTML(false)
	}
	return l
}

func (l lines) print(answer fmt.Stringer) error {
	if l.encoder != nil {
		return l.encoder.Encode(answer)
	}
	for line := range strings.SplitSeq(answer.String(), "\n") {
		if _, err := fmt.Fprintln(l, report.Printable(line)); err != nil {
			return err
		}
	}
	return nil
}
