package nvml

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
)

// visible applies CUDA_VISIBLE_DEVICES, which NVML itself ignores. The CUDA
// programming guide gives the rules: an entry is an index or a unique prefix of
// a UUID, the first invalid one ends the list, and only one MIG instance
// counts. PyTorch's parser records two more: text after an index is ignored,
// and a repeated entry hides every GPU.
func visible(all []device) ([]device, error) {
	list, set := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	if !set {
		return all, nil
	}
	var chosen []device
	indexed := false
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		d, ok := byUUID(all, entry)
		if !ok {
			if d, ok = byIndex(all, entry); !ok {
				break
			}
			indexed = true
		}
		if d.shared {
			return []device{d}, nil
		}
		if slices.ContainsFunc(chosen, func(c device) bool { return c.Index == d.Index }) {
			return nil, nil
		}
		chosen = append(chosen, d)
	}
	// CUDA does not publish its ranking by speed, so the wrong board could be metered.
	if indexed && len(chosen) < len(all) && os.Getenv("CUDA_DEVICE_ORDER") == "FASTEST_FIRST" && mixed(all) {
		return nil, errors.New("cannot tell which GPUs CUDA_VISIBLE_DEVICES numbers under CUDA_DEVICE_ORDER=FASTEST_FIRST; unset the order, or name the GPUs by the UUIDs of nvidia-smi -L")
	}
	return chosen, nil
}

// partitioned applies the MIG user guide's rule: among boards, CUDA takes the first instance that it finds and
// nothing else. A container that is given an instance sees its board, and has no CUDA_VISIBLE_DEVICES.
func partitioned(chosen []device) []device {
	for _, d := range chosen {
		if len(d.instances) > 0 {
			return d.instances[:1]
		}
	}
	return chosen
}

func byIndex(all []device, entry string) (device, bool) {
	entry = strings.TrimPrefix(entry, "+")
	i, err := strconv.Atoi(strings.TrimSuffix(entry, strings.TrimLeft(entry, "0123456789")))
	if err != nil || i >= len(all) {
		return device{}, false
	}
	return all[i], true
}

func byUUID(all []device, prefix string) (device, bool) {
	if !strings.HasPrefix(prefix, "GPU-") && !strings.HasPrefix(prefix, "MIG-") {
		return device{}, false
	}
	var matches []device
	for _, board := range all {
		for _, d := range append([]device{board}, board.instances...) {
			if strings.HasPrefix(d.uuid, prefix) {
				matches = append(matches, d)
			}
		}
	}
	if len(matches) != 1 {
		return device{}, false
	}
	return matches[0], true
}

func mixed(all []device) bool {
	return slices.ContainsFunc(all, func(d device) bool { return d.Name != all[0].Name })
}
