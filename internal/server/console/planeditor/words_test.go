package planeditor

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/recon/phrase"
)

// The words of these tables reach T as variables, where the server's test of phrases does not see them.
func TestMenusAndSentencesHaveTheirChinese(t *testing.T) {
	var chinese map[string]string
	if text, err := embedded.ReadFile("zh.json"); err != nil || json.Unmarshal(text, &chinese) != nil {
		t.Fatal("zh.json cannot be read")
	}
	words := slices.Collect(maps.Values(slotLabels))
	for _, k := range slices.Concat(phrase.Rules, phrase.Tests, phrase.Conditions) {
		words = append(words, k.Title, k.Words)
	}
	for _, c := range slices.Concat(slices.Collect(maps.Values(choices))...) {
		words = append(words, c[1])
	}
	blanks := func(text string) []string { return slices.Sorted(slices.Values(blank.FindAllString(text, -1))) }
	for _, english := range words {
		hasWords := strings.TrimSpace(blank.ReplaceAllString(english, "")) != ""
		if hasWords && (chinese[english] == "" || !slices.Equal(blanks(english), blanks(chinese[english]))) {
			t.Errorf("%q is translated as %q", english, chinese[english])
		}
	}
}
