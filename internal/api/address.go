package api

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
)

var pageAddress = regexp.MustCompile(`^([^?#]*)/(records|setups|experiments)/([^/?#]+)[^?#]*(?:\?([^#]*))?`)

// SplitAddress takes the address of a record, a setup or an experiment, as a browser gives it, apart into
// its server and its id. One publisher's setup or experiment is "ID@PUBLISHER". Any other text is all id.
func SplitAddress(text string) (server, id string) {
	m := pageAddress.FindStringSubmatch(text)
	if m == nil {
		return "", text
	}
	id, err := url.PathUnescape(m[3])
	if err != nil {
		id = m[3]
	}
	query, _ := url.ParseQuery(m[4]) // it gives the parameters that are sound
	if publisher := cmp.Or(query.Get("submitted_by"), query.Get("publisher")); publisher != "" && m[2] != "records" {
		id += "@" + publisher
	}
	return strings.TrimSuffix(m[1], "/api/v1"), id
}
