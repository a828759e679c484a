package records

// A Setup is one machine, engine build, model and recipe. Its digest gives a record's setup_id,
// so it holds nothing that changes from one run or boot to the next.
type Setup struct {
	Format   string      `json:"format"`
	Machine  Machine     `json:"machine"`
	Engine   EngineBuild `json:"engine"`
	Model    Weights     `json:"model"`
	Draft    *Weights    `json:"draft_model,omitzero"` // of speculative decoding
	Declared []string    `json:"declared,omitempty"`   // record fields that the operator typed: "system.hardware"
}

// Machine is the computer that the engine ran on.
type Machine struct {
	Hardware  string `json:"hardware,omitzero"` // the line that people read
	OS        string `json:"os,omitzero"`
	Arch      string `json:"arch,omitzero"`
	CPU       string `json:"cpu,omitzero"`
	Cores     int    `json:"cores,omitzero"`
	MemoryGiB int    `json:"memory_gib,omitzero"`
	GPUs      []GPU  `json:"gpus,omitempty"`
	Driver    string `json:"driver,omitzero"`
	CUDA      string `json:"cuda,omitzero"`

	CPUFeatures []string `json:"cpu_features,omitempty"` // those that inference kernels use, such as "avx2"
	// The limits of the container or cgroup that the agent ran in.
	CPULimitMillicores int `json:"cpu_limit_millicores,omitzero"`
	MemoryLimitMiB     int `json:"memory_limit_mib,omitzero"`
}

// A GPU is one device that the engine could use.
type GPU struct {
	Name              string `json:"name"`
	MemoryMiB         int    `json:"memory_mib,omitzero"`
	ComputeCapability string `json:"compute_capability,omitzero"`
	DefaultWatts      int    `json:"default_power_limit_w,omitzero"` // the limit that it boots with; a sample has the one in force
	NVLinks           *int   `json:"nvlinks,omitzero"`               // active ones
}

// EngineBuild is the engine, and how the plan asked for it to be run.
type EngineBuild struct {
	Driver       string `json:"driver"` // which of Assay's drivers spoke to it
	Name         string `json:"name"`
	Version      string `json:"version,omitzero"`
	BinarySHA256 string `json:"binary_sha256,omitzero"`
	Package      string `json:"package,omitzero"` // where Assay installed it
	Backend      string `json:"backend,omitzero"` // "cuda", "metal" or "cpu"
	Recipe       string `json:"recipe"`
	Attached     bool   `json:"attached,omitzero"`
	// Adjustable names the settings that adaptation may change.
	Adjustable []string `json:"adjustable,omitempty"`
	// RequestFields names what requests carry beyond OpenAI's own fields, such as "ignore_eos".
	RequestFields []string `json:"request_fields,omitempty"`
	// Settings are those of every primary attempt.
	Settings Settings `json:"settings"`

	// LibrariesSHA256 covers the code that the program loads: its own shared libraries, or its Python package.
	LibrariesSHA256 string `json:"libraries_sha256,omitzero"`
	// Image is the container image's name, without a private registry's host. ImageDigest is "sha256:...".
	Image       string `json:"image,omitzero"`
	ImageDigest string `json:"image_digest,omitzero"`
}

// Weights is the model that the engine served.
type Weights struct {
	Name                string   `json:"name"`
	Repo                string   `json:"repo,omitzero"`
	Revision            string   `json:"revision,omitzero"`
	Licence             string   `json:"licence,omitzero"`
	Format              string   `json:"format,omitzero"`
	Quantisation        string   `json:"quantisation,omitzero"`
	Parameters          int64    `json:"parameters,omitzero"`
	SHA256              []string `json:"weights_sha256,omitempty"`
	ConvertedFromSHA256 []string `json:"converted_from_sha256,omitempty"`
	Random              bool     `json:"random_weights,omitzero"`

	Bytes   int64 `json:"bytes,omitzero"`   // of all shards
	Experts int   `json:"experts,omitzero"` // in each layer of a mixture of experts
	// BytesPerToken is how much of its weights a dense model reads to write one token.
	BytesPerToken int64 `json:"bytes_per_token,omitzero"`
	// KVBytesPerToken is what one token of context takes in a 16-bit KV cache.
	KVBytesPerToken int64 `json:"kv_bytes_per_token,omitzero"`
}

// A Variant is the settings that one attempt ran with.
type Variant struct {
	Format   string   `json:"format"`
	Settings Settings `json:"settings"`
}

func (s *Setup) header() (*string, string, *schema) {
	return &s.Format, "assay/setup/1", setupSchema()
}

func (v *Variant) header() (*string, string, *schema) {
	return &v.Format, "assay/variant/1", variantSchema()
}
