package broker

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Caution says why a cluster may not keep the promises of its transactions, or returns "".
// It can only warn, since a broker does not tell its patch release.
func Caution(ctx context.Context, admin *kadm.Client) string {
	brokers, _ := admin.ApiVersions(ctx) // one that does not answer is no worse for it
	for _, b := range brokers {
		if b.Err != nil {
			continue
		}
		if guess := b.VersionGuess(); strings.Contains(guess, "v4.3") || strings.Contains(guess, "v4.4") {
			return "it seems to be " + guess + "; if a partition is offline as a transaction ends, 4.3.0 to 4.4.0 lose its outcome, and changes may then be " +
				"repeated, held up or lost; use 4.2, or a release that mends KAFKA-20734"
		}
	}
	return ""
}
