package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/internal/display"
	"github.com/assaybench/assay/measure/doctor"
	"github.com/assaybench/assay/records"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Show what this machine offers, and what would spoil a run",
		Long: "Show this machine's GPUs, power meters and engines, and what would spoil a run, each with its remedy.\n\n" +
			"It installs and downloads nothing, and its warnings leave the exit code at 0. `assay run` gives them too.",
		Args: arguments(0, 0),
	}
	var options doctor.Options
	cmd.Flags().BoolVar(&options.Bandwidth, "bandwidth", false, "also measure memory bandwidth, which loads each GPU for a moment")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, err := doctor.Examine(cmd.Context(), options)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(r)
		}
		page := display.Page{Out: stdout}
		page.Table(machineRows(r))
		if len(r.GPUs) > 0 {
			page.Table(gpuRows(r))
		}
		printPrograms(page, r)
		for _, doubt := range r.Doubts {
			say("Warning: %s", doubt.Message)
			say("  %s", doubt.Remedy)
		}
		if len(r.Doubts) == 0 {
			say("Nothing was found that would spoil a run.")
		}
		return nil
	}
	return cmd
}

func machineRows(r *doctor.Report) [][]string {
	m := r.Machine
	memory, gpus := withUnit(m.MemoryGiB, " GiB"), "no NVIDIA GPU is visible"
	if r.Bandwidth.Memory == "host" {
		memory += ", read at " + gbPerSecond(r.Bandwidth, 0)
	}
	if len(m.GPUs) > 0 {
		gpus = fmt.Sprintf("%s; driver %s, CUDA %s", m.Hardware, m.Driver, cmp.Or(m.CUDA, "unknown"))
	}
	var meters []string
	for _, meter := range r.Meters {
		meters = append(meters, fmt.Sprintf("%s through %s", meter.Boundary, meter.Source))
	}
	return [][]string{
		{"System", commas(m.OS, m.Arch)},
		{"CPU", commas(m.CPU, plural(m.Cores, "core"), strings.Join(m.CPUFeatures, " "))},
		{"Governor", cmp.Or(r.Governor, "none")},
		{"Memory", memory},
		{"GPUs", gpus},
		{"Meters", cmp.Or(commas(meters...), "none, so no energy figures; a run can name one with --wall-command, --wall-url or --hwmon")},
	}
}

func gpuRows(r *doctor.Report) [][]string {
	rows := [][]string{{"GPU", "name", "compute", "memory", "used", "busy", "heat", "power limit", "NVLinks"}}
	count := func(n *int, unit string) string {
		if n == nil {
			return display.Unknown
		}
		return strconv.Itoa(*n) + unit
	}
	for i, now := range r.GPUs {
		g := r.Machine.GPUs[i]
		rows = append(rows, []string{
			strconv.Itoa(now.Index), g.Name, cmp.Or(g.ComputeCapability, display.Unknown), withUnit(g.MemoryMiB, " MiB"), count(now.UsedMiB, " MiB"),
			count(now.BusyPercent, "%"), withUnit(now.Celsius, " C"), withUnit(now.LimitWatts, " W"), count(g.NVLinks, ""),
		})
	}
	if r.Bandwidth.Memory == "gpu" {
		rows[0] = append(rows[0], "read at")
		for i := range r.GPUs {
			rows[i+1] = append(rows[i+1], gbPerSecond(r.Bandwidth, i))
		}
	}
	return rows
}

func printPrograms(page display.Page, r *doctor.Report) {
	var rows [][]string
	containers := r.Containers
	containers.Name = "containers"
	for _, p := range append(slices.Clone(r.Engines), containers) {
		state := "not found"
		switch {
		case p.Problem != "":
			state = "unusable: " + p.Problem
		case p.Path != "":
			state = commas(p.Version, p.Backend, p.Path)
		case p.Installable:
			state += "; a run installs it"
		}
		rows = append(rows, []string{p.Name, state})
	}
	page.Table(rows)
}

// withUnit is for a figure that is 0 where it is unknown.
func withUnit(n int, unit string) string {
	if n == 0 {
		return display.Unknown
	}
	return strconv.Itoa(n) + unit
}

func gbPerSecond(b records.Bandwidth, i int) string {
	return display.Figure(new(float64(b.MBPerSecond[i])/1000)) + " GB/s"
}

// commas joins the parts that are not empty.
func commas(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}
