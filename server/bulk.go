package server

import (
	"bytes"
	"net/http"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/assaybench/assay/records"
)

// A bulk is how much a JSON document may hold. Its size alone bounds little:
// a file of tiny objects takes some 65 times that to parse, even if it is then refused.
type bulk struct{ objects, values int }

// These are above all that Assay measures or imports. They bind only what is submitted, so what is stored still opens.
var (
	recordBulk   = bulk{objects: 500_000, values: 5_000_000}
	artifactBulk = bulk{objects: 500_000, values: 16_000_000}
)

func checkBulk(record []byte, artifacts records.Artifacts) error {
	if err := recordBulk.check("the record", record); err != nil {
		return err
	}
	for digest, data := range artifacts {
		if err := artifactBulk.check("the artifact "+digest, data); err != nil {
			return err
		}
	}
	return nil
}

// check counts without building anything. It leaves what is not JSON to the parser, which stops no later.
func (most bulk) check(what string, data []byte) error {
	// These count within strings too, so they can only clear a document.
	braces := bytes.Count(data, []byte("{"))
	if braces <= most.objects && braces+bytes.Count(data, []byte("["))+bytes.Count(data, []byte(",")) < most.values {
		return nil
	}
	over := func(limit int, things string) error {
		return refuse(http.StatusRequestEntityTooLarge, "%s has more than the limit of %s JSON %s; split it into smaller results", what, humanize.Comma(int64(limit)), things)
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
	for seen := (bulk{}); ; {
		within, tokens := d.StackIndex(d.StackDepth())
		isName := within == '{' && tokens%2 == 0
		token, err := d.ReadToken()
		if err != nil {
			return nil //nolint:nilerr // the end of the document, or of what can be parsed
		}
		kind := token.Kind()
		if isName || kind == ']' {
			continue
		}
		if seen.values++; kind == '{' {
			seen.objects++
		}
		switch {
		case seen.objects > most.objects:
			return over(most.objects, "objects")
		case seen.values > most.values:
			return over(most.values, "values")
		}
	}
}
