package web

import (
	"fmt"
	"html"
	"math"
	"strings"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web/internal/format"
)

// A badge is shown on other people's pages, light or dark, so its colours are its own. White has a contrast of over 4.5 on each.
const (
	badgeInk   = "#30363d"
	badgeBlue  = "#155fa8"
	badgeGrey  = "#5c6570"
	badgeAmber = "#8a5a00"
	badgeRed   = "#b3204d"
)

// Badge draws a record's result as SVG, for a README. It shows a figure only while the record stands, and no word of a publisher's.
func Badge(record Listed) []byte {
	const label = "assay"
	message, colour := listedRow{&record}.badgeMessage()
	left, right := textWidth(label)+12, textWidth(message)+12
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" viewBox="0 0 %[1]d 20" role="img" aria-label="%[4]s: %[5]s">
<title>%[4]s: %[5]s</title>
<clipPath id="round"><rect width="%[1]d" height="20" rx="3"/></clipPath>
<g clip-path="url(#round)"><rect width="%[2]d" height="20" fill="%[6]s"/><rect x="%[2]d" width="%[3]d" height="20" fill="%[7]s"/></g>
<g fill="#fff" font-family="Verdana, 'DejaVu Sans', sans-serif" font-size="11">
<text x="6" y="14" textLength="%[8]d">%[4]s</text>
<text x="%[9]d" y="14" textLength="%[10]d">%[5]s</text>
</g>
</svg>
`, left+right, left, right, label, html.EscapeString(message), badgeInk, colour, left-12, left+6, right-12)
}

func (r listedRow) badgeMessage() (message, colour string) {
	switch {
	case r.gone():
		return "taken down", badgeRed
	case r.State == ledger.Withdrawn:
		return "withdrawn", badgeRed
	case r.State == ledger.Superseded:
		return "superseded", badgeAmber
	case r.KeyCompromised:
		return "key compromised", badgeRed
	case r.Evidence == standard.Unavailable:
		return "evidence taken down", badgeRed
	}
	var load string
	if r.Users != nil {
		load = format.Count(*r.Users, "user", "users")
	}
	if r.Context != nil {
		load = join(" × ", load, whole(*r.Context)+" tokens")
	}
	if load != "" && r.Cache == records.Warm {
		load += ", warm"
	}
	result, colour := r.badgeResult()
	return join(" · ", result, load, r.Evidence), colour
}

func (r listedRow) badgeResult() (result, colour string) {
	if colour = badgeBlue; r.Evidence != standard.Recomputed {
		colour = badgeGrey
	}
	speed, total := r.Figure(standard.Decode), r.Figure(standard.Throughput)
	switch state := r.Badge(); {
	case state.Class == "failed":
		return "failed", badgeRed
	case r.CellStatus == standard.Limited:
		return "limited", badgeAmber
	case state.Class == "limited":
		return "missed a gate", badgeAmber
	case state.Class != "measured":
		return "published", badgeGrey
	case speed.Known && !speed.Doubted:
		return speed.Text + " tok/s per person", colour
	case total.Known && !total.Doubted:
		return total.Text + " tok/s in total", colour
	case speed.Doubted || total.Doubted:
		return "speed in doubt", badgeAmber
	}
	return "measured", colour
}

// textWidth is near enough that of 11-pixel Verdana. textLength makes any other font fit it.
func textWidth(text string) int {
	var width float64
	for _, r := range text {
		switch {
		case strings.ContainsRune(" ,.·fijlt", r):
			width += 3.8
		case strings.ContainsRune("/r", r):
			width += 4.8
		case strings.ContainsRune("mw×", r):
			width += 9.7
		case strings.ContainsRune("cs", r):
			width += 5.7
		default:
			width += 6.8
		}
	}
	return int(math.Round(width))
}
