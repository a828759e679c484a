package safetensors

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// methods lists the values of quantization_config.quant_method whose layouts are known here.
// Others may pack numbers into tensors that look plain.
var methods = []string{"", "gptq", "awq", "auto-round", "fp8", "fbgemm_fp8", "modelopt", "mxfp4", "compressed-tensors", "bitsandbytes", "quark"}

var (
	// buffer matches what is stored with a model and was not learnt: masks, tables, and the scales of a KV cache.
	buffer = regexp.MustCompile(`(^|\.)(inv_freq|position_ids|masked_bias|d2t|t2d|(k|v|q|kv|prob)_(scale|zero_point))$`)
	// helper matches the last part of the name of what is needed to unpack the weights beside it.
	helper = regexp.MustCompile(`scale|zero|g_idx$|^weight_(shape|format)$|^SCB$`)
	// bitsandbytes hangs its helpers under the weight's own name.
	bnbHelper = regexp.MustCompile(`\.weight\.(absmax|quant_map|nested_absmax|nested_quant_map|quant_state\.\w+)$`)
)

// IsBuffer reports whether a tensor is stored with a model without being one of its weights.
func (all Tensors) IsBuffer(name string) bool {
	mask := strings.HasSuffix(name, ".bias") && len(all[name].Shape) == 4 // GPT-2's and GPT-NeoX's
	return mask || buffer.MatchString(name)
}

// Count gives the number of parameters, and the way that most of them are stored, counting only quantised ones
// if there are any. method is the configuration's. If any tensor is in a layout that is not known here,
// there is no count, and the quantisation is the method.
func (all Tensors) Count(method string) (parameters int64, quantisation string) {
	if !slices.Contains(methods, method) {
		return 0, method
	}
	plain, packed := map[string]int64{}, map[string]int64{}
	for name, t := range all {
		module, leaf := split(name)
		if t.Elements == 0 || all.IsBuffer(name) || bnbHelper.MatchString(name) || helper.MatchString(leaf) && all.quantised(module, leaf) {
			continue
		}
		n, kind := all.unpack(name, method)
		switch {
		case n > 0:
			packed[kind] += n
		case isPlain(t):
			n = t.Elements
			plain[strings.ToLower(t.Type)] += n
		default:
			return 0, method
		}
		parameters += n
	}
	return parameters, cmp.Or(commonest(packed), commonest(plain))
}

func isPlain(t Tensor) bool { return slices.Contains([]string{"BF16", "F16", "F32", "F64"}, t.Type) }

// split keeps the dot with the module.
func split(name string) (module, leaf string) {
	i := strings.LastIndex(name, ".") + 1
	return name[:i], name[i:]
}

// quantised reports whether a module has packed weights, for which leaf may be a helper.
// Elsewhere a "scale" is learnt, like any other parameter.
func (all Tensors) quantised(module, leaf string) bool {
	fused, _, _ := strings.Cut(leaf, "_proj") // experts.down_proj has experts.down_proj_scale
	return slices.ContainsFunc([]string{"weight", "qweight", "weight_packed", fused + "_proj", fused + "_proj_blocks"}, func(weight string) bool {
		t := all[module+weight]
		return t.Elements > 0 && !isPlain(t)
	})
}

// unpack gives the number of weights in a quantised tensor, and their kind. The number is 0 for any other tensor.
// Widths come from shapes, since a model can mix them whatever its configuration says.
func (all Tensors) unpack(name, method string) (int64, string) {
	t := all[name]
	module, leaf := split(name)
	for _, kind := range []string{"nf4", "fp4"} {
		// Its bytes can be stored as any type.
		if _, ok := all[name+".quant_state.bitsandbytes__"+kind]; ok {
			return 2 * t.Data.Size(), "bitsandbytes-" + kind
		}
	}
	switch t.Type {
	case "F8_E4M3", "F8_E5M2":
		return t.Elements, "fp8"
	case "I8":
		if method == "bitsandbytes" || method == "compressed-tensors" && leaf == "weight" {
			return t.Elements, method + "-int8"
		}
	case "U8":
		// Two numbers to a byte, and one scale to a block of 16 or 32.
		scales := cmp.Or(all[module+"weight_scale"].Elements, all[name+"_weight_scale"].Elements, all[strings.TrimSuffix(name, "_blocks")+"_scales"].Elements)
		switch {
		case 2*t.Elements == 16*scales && method != "mxfp4":
			return 2 * t.Elements, "nvfp4"
		case 2*t.Elements == 32*scales:
			return 2 * t.Elements, "mxfp4"
		}
	case "I32":
		// GPTQ and AWQ pack their zero points as they do their weights, and keep one scale for each.
		if zeros, scales := all[module+"qzeros"], all[module+"scales"]; leaf == "qweight" && zeros.Type == "I32" && scales.Elements > 0 {
			if width := 32 * zeros.Elements / scales.Elements; width >= 2 && width <= 8 && width*scales.Elements == 32*zeros.Elements {
				return 32 * t.Elements / width, strings.TrimPrefix(fmt.Sprintf("%s-int%d", method, width), "-")
			}
		}
		if n := all[module+"weight_shape"].product(); leaf == "weight_packed" && n >= 4*t.Elements && n <= 32*t.Elements {
			return n, fmt.Sprintf("compressed-tensors-int%d", (32*t.Elements+n/2)/n)
		}
	}
	return 0, ""
}

// product multiplies the values of a tensor that holds a matrix's shape. It is 0 for any other.
func (t Tensor) product() int64 {
	width := widths[t.Type] / 8
	var data [16]byte
	if t.Elements != 2 || t.Type != "I64" && t.Type != "I32" {
		return 0
	}
	if _, err := t.Data.ReadAt(data[:2*width], 0); err != nil {
		return 0
	}
	return int64(int32(binary.LittleEndian.Uint32(data[:]))) * int64(int32(binary.LittleEndian.Uint32(data[width:])))
}

func commonest(counts map[string]int64) (kind string) {
	for _, k := range slices.Sorted(maps.Keys(counts)) {
		if counts[k] > counts[kind] {
			kind = k
		}
	}
	return kind
}
