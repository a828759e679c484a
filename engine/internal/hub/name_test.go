package hub

import "testing"

func TestParse(t *testing.T) {
	for s, want := range map[string]Name{
		"a/b-1.5":              {Repo: "a/b-1.5", Revision: "main"},
		"a/b:UD-Q4_K_XL@v1.0":  {Repo: "a/b", Revision: "v1.0", Quant: "UD-Q4_K_XL"},
		"a/b/sub/my file.gguf": {Repo: "a/b", Revision: "main", File: "sub/my file.gguf"},
		"a/b/c.gguf@refs/pr/1": {Repo: "a/b", Revision: "refs/pr/1", File: "c.gguf"},
	} {
		if got, ok := Parse(s); !ok || got != want {
			t.Errorf("%s: got %+v, %v", s, got, ok)
		}
	}
	for _, s := range []string{"a", "/a/b", "./a", "../a", "~/a", "a/b/c", "a/b:", "a/b@", "a--b/c", "a/b/../c.gguf", "a/b@x/../../y", "a/b/c.gguf:f16"} {
		if got, ok := Parse(s); ok {
			t.Errorf("%s parsed as %+v", s, got)
		}
	}
}

func TestCacheFolder(t *testing.T) {
	variables := []string{"XDG_CACHE_HOME", "HF_HOME", "HUGGINGFACE_HUB_CACHE", "HF_HUB_CACHE"}
	for _, name := range variables {
		t.Setenv(name, "")
	}
	// Each setting overrides those before it.
	for _, c := range []struct{ name, value, want string }{
		{"HOME", "/u", "/u/.cache/huggingface/hub"},
		{"XDG_CACHE_HOME", "/x", "/x/huggingface/hub"},
		{"HF_HOME", "~/hf", "/u/hf/hub"},
		{"HF_HUB_CACHE", "/c", "/c"},
	} {
		t.Setenv(c.name, c.value)
		if got, err := Standard.repoDir("a/b"); err != nil || got != c.want+"/models--a--b" {
			t.Errorf("with %s: %s, %v", c.name, got, err)
		}
	}
}
