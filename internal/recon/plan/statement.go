package plan

import "github.com/tieout/tieout/internal/fault"

// Statement is a value in a language of its own, whose faults may be found after the file has been read.
type Statement struct {
	// Text is "" if there is none.
	Text string
	l    *loader
	n    *node
}

// Statement returns a single value with its line breaks, as far as YAML keeps them.
func (d Document) Statement(n *Node, what string) Statement {
	return Statement{d.text(n, what), d.loader, n}
}

// Place returns where a byte of the text stands in the file. It is not for concurrent use.
func (s Statement) Place(offset int) fault.Place { return s.l.src.within(s.n, offset) }
