// Package model turns the name of a model into weight files on this machine, and says what they are.
package model

import "github.com/assaybench/assay/engine/internal/hub"

// Weights describes a model that is ready to load.
type Weights struct {
	// Path is what to give the engine: a GGUF file or its first shard, or from [ResolveFolder] a folder.
	Path string
	// Name is for people: the hub repository, else the name in the file, else the file's name. It is never a path.
	Name string
	// Repo and Revision are the hub repository and its full commit hash, or "" when unknown.
	// They are also known for a path inside the hub's cache.
	Repo, Revision string
	// Licence comes from the file or from the hub's metadata. It is "" when unknown.
	Licence string
	// Format is "gguf", "safetensors" or "pytorch".
	Format string
	// Quantisation is in lower case, such as "q4_k_m", "bf16" or "awq-int4". It is "" when unknown.
	Quantisation string
	// Parameters is counted from the shapes of the tensors in all shards. It is 0 when unknown.
	Parameters int64
	// Bytes is the size of all shards.
	Bytes int64
	// SHA256 has the digest of every shard, in order.
	SHA256 []string
	// ConvertedFrom has the SHA-256 of each safetensors file, if Assay converted the model.
	ConvertedFrom []string
	// TrainedContext is in tokens. It is 0 when unknown.
	TrainedContext int
	// KVBytesPerToken is what one token of context takes in an f16 KV cache. It is never an overestimate:
	// it is 0 when the header leaves doubt, as for sliding-window, recurrent, hybrid and MLA models.
	KVBytesPerToken int64
	// Random is true of a file made by [WriteRandom].
	Random bool
	// Experts is how many each layer of a mixture of experts has. It is 0 for a dense model.
	Experts int
	// BytesPerToken is how much of its weights a dense model reads to write one token. It is 0 when unknown.
	BytesPerToken int64
}

// ErrUnreachable is wrapped by [Resolve] when a model is not cached and the hub cannot be reached
// or refuses service. A model that does not exist is a different error.
var ErrUnreachable = hub.ErrUnreachable
