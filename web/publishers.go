package web

import (
	"io"

	"github.com/assaybench/assay/internal/api"
)

// A PublishersPage lists publishers, oldest first.
type PublishersPage struct {
	Publishers []api.Publisher
	Next       *int64 // the "after" of the next page; nil on the last
}

// Publishers writes the list of publishers.
func Publishers(w io.Writer, p PublishersPage) error { return render(w, "publishers", p) }

// A PublisherPage is what one publisher has signed.
type PublisherPage struct {
	api.Publisher
	Facets    api.Facets // of its current records
	Newest    []Listed   // of those
	Claims    int        // current records that name it, and that others signed
	Announced api.Announcements
	Enrolled  api.Keys
}

// Publisher writes a publisher's page.
func Publisher(w io.Writer, p PublisherPage) error {
	v := publisherView{PublisherPage: p, Table: newRowTable(rowGroup{Rows: rowsOf(p.Newest)})}
	for _, filter := range []string{"hardware", "model", "engine"} {
		subject := facetView{Label: filterLabel(filter)}
		for _, c := range p.Facets.Facets[filter].Values {
			if len(subject.Choices) < maxOpenChoices && len(c.Value) <= maxChoiceBytes {
				subject.Choices = append(subject.Choices, choice{option{Value: v.Records(filter, c.Value), Label: c.Label}, c.Count})
			} else {
				subject.Truncated = true
			}
		}
		if len(subject.Choices) > 0 {
			v.Subjects = append(v.Subjects, subject)
		}
	}
	return render(w, "one publisher", v)
}

type publisherView struct {
	PublisherPage
	Table    rowTable
	Subjects []facetView // the commonest of what it measures
}

// Records is the address of its records, narrowed by each pair of a filter and a value.
func (v publisherView) Records(pairs ...string) string {
	return listAddress(changed(nil, pairs...), "submitted_by", v.Name)
}
