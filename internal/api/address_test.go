package api

import "testing"

func TestAddressesAsABrowserGivesThem(t *testing.T) {
	const site = "https://example.org/assay"
	for text, want := range map[string][2]string{
		"abc@Lab":                      {"", "abc@Lab"},
		site + "/records/abc":          {site, "abc"},
		site + "/records/abc/":         {site, "abc"},
		site + "/records/abc#timeline": {site, "abc"},
		site + "/records/abc?utm_source=chat&publisher=Lab": {site, "abc"},
		site + "/api/v1/records/abc/bundle.zip":             {site, "abc"},
		site + "/setups/abc?submitted_by=A+Lab#curves":      {site, "abc@A Lab"},
		site + "/experiments/a%2Fb?publisher=Lab":           {site, "a/b@Lab"},
		site + "/experiments/lab/records/abc":               {site + "/experiments/lab", "abc"},
		site + "/experiments/100%":                          {site, "100%"},
	} {
		if server, id := SplitAddress(text); [2]string{server, id} != want {
			t.Errorf("%s gives %q and %q", text, server, id)
		}
	}
}
