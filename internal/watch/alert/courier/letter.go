package courier

import (
	"strings"
	"time"
	"unicode"
)

// Letter is a message in each of the forms that it may be sent in.
type Letter struct {
	// ID is the same however often it is sent. Subject is one line.
	ID, Subject string
	Time        time.Time
	// JSON returns a webhook's body.
	JSON func() []byte
	// Lines spells what follows the subject, in about so many bytes. The first line is empty.
	Lines func(room int) []string
}

// Text is the letter for people.
func (m *Letter) Text(room int) string { return m.Subject + "\n" + strings.Join(m.Lines(room), "\n") }

// Plain keeps users' text on its line, and from turning what follows it around.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text)
}
