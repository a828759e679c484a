package display

import (
	"fmt"
	"strings"
)

// named is how many items [Some] names before it counts the rest.
const named = 3

// Some lists the first few items, and counts the rest.
func Some(items []string) string {
	if len(items) <= named+1 {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:named], ", "), len(items)-named)
}

// Notes say each thing once, after all that it is true of. The zero value has none.
type Notes struct {
	texts []string
	about map[string][]string
}

// Add notes that text is true of a subject.
func (n *Notes) Add(subject, text string) {
	if n.about == nil {
		n.about = map[string][]string{}
	}
	if n.about[text] == nil {
		n.texts = append(n.texts, text)
	}
	n.about[text] = append(n.about[text], subject)
}

// Lines are in the order in which each text first came.
func (n *Notes) Lines() (lines []string) {
	for _, text := range n.texts {
		lines = append(lines, Some(n.about[text])+": "+text)
	}
	return lines
}
