package model

import (
	"archive/zip"
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/modeltest"
	"github.com/assaybench/assay/internal/must"
)

func mustResolveFolder(t *testing.T, ref string) Weights {
	t.Helper()
	w, err := ResolveFolder(t.Context(), ref, nil)
	must.OK(t, err)
	return w
}

func TestFolder(t *testing.T) {
	dir := modeltest.Folder(t)
	put(t, filepath.Join(dir, "README.md"), []byte("\ufeff---\r\nlicense: other\r\nlicense_name: own-terms\r\n---\r\nlicense: mit"))
	file, err := os.ReadFile(filepath.Join(dir, "model.safetensors"))
	must.OK(t, err)
	want := Weights{
		Path: dir, Name: "tiny", Licence: "own-terms", Format: "safetensors", Quantisation: "bf16",
		Parameters: modeltest.Parameters, Bytes: int64(len(file)), SHA256: []string{sum(file)},
		TrainedContext: modeltest.Context, KVBytesPerToken: 512, BytesPerToken: 2 * (modeltest.Parameters - 256*64),
	}
	if got := mustResolveFolder(t, dir); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestTheLicenceOfAnOddCard(t *testing.T) {
	dir := modeltest.Folder(t)
	for card, want := range map[string]string{
		"\xff\xfe" + strings.Join(strings.Split("---\nlicense: mit\n---\n", ""), "\x00") + "\x00": "mit",
		"---\nlicense: [mit, apache-2.0]\n---":                                                    "mit, apache-2.0",
		"---\nlicense: " + strings.Repeat("é", 2000) + "\n---":                                    strings.Repeat("é", 1000),
		"# No front matter\nlicense: mit\n---":                                                    "",
	} {
		put(t, filepath.Join(dir, "README.md"), []byte(card))
		if got := mustResolveFolder(t, dir).Licence; got != want {
			t.Errorf("%.40q gave %.40q", card, got)
		}
	}
}

func TestAPathWithAColonIsLocal(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "saved 10:30")
	put(t, filepath.Join(dir, "m.gguf"), nil)
	for ref, want := range map[string]bool{dir: true, dir + ":Q4_0": true, dir + "/m.gguf": true, dir + "/absent.gguf": false} {
		if Local(ref) != want || Missing(ref) == want {
			t.Errorf("%s: local %t, missing %t", ref, Local(ref), Missing(ref))
		}
	}
}

func folderOf(t *testing.T, files map[string][]byte) string {
	dir := t.TempDir()
	for name, data := range files {
		put(t, filepath.Join(dir, name), data)
	}
	return dir
}

func TestWhatAFolderSaysOfItsModel(t *testing.T) {
	const (
		llama = `"model_type": "llama", "num_hidden_layers": 1, "num_attention_heads": 4, "num_key_value_heads": 2, "hidden_size": 8, "max_position_embeddings": 100`
		body  = "model.embed_tokens.weight F16 10 8, model.layers.0.w.weight F16 8 8"
		head  = ", lm_head.weight F16 10 8"
	)
	type facts struct{ parameters, perToken, kv, context, experts int64 }
	for name, c := range map[string]struct {
		config, tensors string
		want            facts
	}{
		"untied":         {llama, body + head, facts{224, 288, 16, 100, 0}},
		"tied":           {llama, body, facts{144, 288, 16, 100, 0}},
		"tied and saved": {llama + `, "tie_word_embeddings": true`, body + head, facts{144, 288, 16, 100, 0}},
		"drafting layer": {llama, body + ", model.layers.1.w.weight F16 8 8", facts{208, 288, 16, 100, 0}},
		"with vision":    {`"text_config": {` + llama + `}`, body + ", model.visual.blocks.0.w F16 8 8", facts{208, 288, 16, 100, 0}},
		"unknown part":   {llama, body + ", model.embed_tokens_per_layer.weight F16 10 8", facts{224, 0, 16, 100, 0}},
		"cast on load":   {llama, strings.ReplaceAll(body, "F16", "F32"), facts{144, 0, 16, 100, 0}},
		"experts":        {llama + `, "num_experts": 8`, body, facts{144, 0, 16, 100, 8}},
		"unsaid experts": {llama, body + ", model.layers.0.mlp.experts.w F16 2 8 8", facts{272, 0, 16, 100, 0}},
		"window":         {llama + `, "sliding_window": 50`, body, facts{144, 288, 0, 100, 0}},
		"window unused":  {llama + `, "sliding_window": 50, "use_sliding_window": false, "head_dim": 4`, body, facts{144, 288, 32, 100, 0}},
		"hybrid":         {llama + `, "layer_types": ["linear_attention"]`, body, facts{144, 288, 0, 100, 0}},
		"8-bit cache":    {llama, body + ", model.layers.0.self_attn.k_scale F32", facts{144, 288, 0, 100, 0}},
		"YaRN":           {llama + `, "rope_scaling": {"type": "yarn", "factor": 4, "original_max_position_embeddings": 100}`, body, facts{144, 288, 16, 400, 0}},
		"as Python has":  {llama + `, "time_step_limit": [0.0, Infinity], "clip": NaN`, body, facts{144, 288, 16, 100, 0}},
		"odd types":      {`"num_hidden_layers": "1", "quantization_config": 4, "layer_types": {}`, body, facts{144, 0, 0, 0, 0}},
	} {
		w := mustResolveFolder(t, folderOf(t, map[string][]byte{
			"config.json": []byte("{" + c.config + "}"), "model.safetensors": modeltest.Safetensors(strings.Split(c.tensors, ",")...),
		}))
		if got := (facts{w.Parameters, w.BytesPerToken, w.KVBytesPerToken, int64(w.TrainedContext), int64(w.Experts)}); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

// sharded is a repository with two shards, and much that no engine reads.
func sharded() map[string][]byte {
	return map[string][]byte{
		"config.json": []byte("{}"), "tokenizer.json": []byte("{ }"), "README.md": []byte("---\nlicense: mit\n---"),
		"model.safetensors.index.json":     []byte(`{"weight_map": {"b": "model-00002-of-00002.safetensors", "a": "model-00001-of-00002.safetensors"}}`),
		"model-00001-of-00002.safetensors": modeltest.Safetensors("a F16 3"),
		"model-00002-of-00002.safetensors": modeltest.Safetensors("b F16 4"),
		"consolidated.safetensors":         []byte("1"), "pytorch_model.bin": []byte("2"), "original/params.json": []byte("3"), "m.gguf": []byte("4"),
	}
}

func TestEveryFileThatAnEngineMayLoadIsHashed(t *testing.T) {
	files := sharded()
	if w := mustResolveFolder(t, folderOf(t, files)); w.Parameters != 7 || len(w.SHA256) != 3 || w.SHA256[2] != sum(files["consolidated.safetensors"]) {
		t.Errorf("got %+v", w)
	}
	var pickle bytes.Buffer
	must.OK(t, zip.NewWriter(&pickle).Close())
	dir := folderOf(t, map[string][]byte{"config.json": []byte("{}"), "pytorch_model.bin": pickle.Bytes(), "training_args.bin": {}})
	if w := mustResolveFolder(t, dir); w.Format != "pytorch" || w.Parameters != 0 || !slices.Equal(w.SHA256, []string{sum(pickle.Bytes())}) {
		t.Errorf("got %+v", w)
	}
}

func TestFolderRefusals(t *testing.T) {
	const second, index = "model-00002-of-00002.safetensors", "model.safetensors.index.json"
	h := newHub(t, nil)
	refuse := func(ref, want string) {
		t.Helper()
		if _, err := ResolveFolder(t.Context(), ref, nil); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "; ") {
			t.Errorf("want %q and a next step, got %v", want, err)
		}
	}
	for want, changes := range map[string]map[string][]byte{
		"shard " + second + " is missing":  {second: nil},
		second + " is missing; put all":    {second: nil, index: nil},
		second + " is truncated":           {second: sharded()[second][:100]},
		second + " is a Git LFS pointer":   {second: lfsPointer},
		index + " is a Git LFS pointer":    {index: lfsPointer},
		"../other.safetensors is missing":  {index: []byte(`{"weight_map": {"a": "../other.safetensors"}}`)},
		"names 0 shards":                   {index: []byte(`{}`)},
		"no config.json":                   {"config.json": nil},
		"byte order mark":                  {"config.json": []byte("\ufeff{}")},
		"config.json is not the JSON":      {"config.json": []byte("<html>")},
		"(line 3: invalid character '}'":   {"config.json": []byte("{\n\"edited\": 1,\n}")},
		"pytorch_model.bin is not a PyTor": {index: nil, second: nil, "model-00001-of-00002.safetensors": nil, "consolidated.safetensors": nil},
	} {
		files := sharded()
		maps.Copy(files, changes)
		maps.DeleteFunc(files, func(_ string, data []byte) bool { return data == nil })
		refuse(folderOf(t, files), want)
	}
	dir := folderOf(t, map[string][]byte{"m.gguf": {}})
	for ref, want := range map[string]string{
		dir: "not GGUF", dir + "/m.gguf": "not GGUF", "o/r:Q4_K_M": "not GGUF", dir + "/absent": "no such folder", t.TempDir(): "no weights", os.DevNull: "is a file",
	} {
		refuse(ref, want)
	}
	if n := h.requests.Load(); n != 0 {
		t.Errorf("the hub got %d requests", n)
	}
}

func TestOnlyWhatAnEngineNeedsIsDownloaded(t *testing.T) {
	files := sharded()
	h := newHub(t, files)
	want := mustResolveFolder(t, "o/r")
	sums := []string{sum(files["model-00001-of-00002.safetensors"]), sum(files["model-00002-of-00002.safetensors"])}
	if want.Path != filepath.Join(h.cache, "snapshots", commit) || want.Repo != "o/r" || want.Revision != commit || want.Parameters != 7 || !slices.Equal(want.SHA256, sums) {
		t.Errorf("got %+v", want)
	}
	if n := h.downloads.Load(); n != 6 {
		t.Errorf("%d downloads, want two shards and four small files", n)
	}
	h.Close()
	t.Setenv("ASSAY_CACHE", t.TempDir()) // as if another tool had filled the hub's
	for _, ref := range []string{"o/r", "o/r@" + commit, want.Path} {
		if got := mustResolveFolder(t, ref); !reflect.DeepEqual(got, want) || got.Licence != "mit" {
			t.Errorf("%s: got %+v", ref, got)
		}
	}
	put(t, filepath.Join(want.Path, "model-00002-of-00002.safetensors"), modeltest.Safetensors("b F16 5"))
	if _, err := ResolveFolder(t.Context(), want.Path, nil); err == nil || !strings.Contains(err.Error(), "differs from the published file") {
		t.Errorf("an altered shard: got %v", err)
	}
}

func TestAFetchedCacheWorksWhereverItIsMoved(t *testing.T) {
	for _, before := range []string{"nothing", "a run", "another tool"} {
		files := modeltest.Files()
		files["m.gguf"] = tiny(t, 8, nil)
		h := newHub(t, files)
		if before != "nothing" {
			_, _ = mustResolve(t, "o/r"), mustResolveFolder(t, "o/r")
		}
		if before == "another tool" {
			t.Setenv("ASSAY_CACHE", t.TempDir())
		}
		file, err := Fetch(t.Context(), "o/r", nil)
		must.OK(t, err)
		folder, err := FetchFolder(t.Context(), "o/r", nil)
		must.OK(t, err)
		if n := h.downloads.Load(); n != 4 {
			t.Errorf("after %s: %d downloads of four files", before, n)
		}

		from, to := os.Getenv("ASSAY_CACHE"), filepath.Join(t.TempDir(), "moved")
		must.OK(t, errors.Join(os.Rename(from, to), os.RemoveAll(h.cache)))
		t.Setenv("ASSAY_CACHE", to)
		h.requests.Store(0)
		file.Path, folder.Path = to+strings.TrimPrefix(file.Path, from), to+strings.TrimPrefix(folder.Path, from)
		if got := []Weights{mustResolve(t, "o/r"), mustResolveFolder(t, "o/r")}; !reflect.DeepEqual(got, []Weights{file, folder}) || h.requests.Load() != 0 {
			t.Errorf("after %s: got %+v, with %d requests", before, got, h.requests.Load())
		}
	}
}
