package cli

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/files"
	"memmoat/internal/project"
	"memmoat/internal/scan"
)

type sarifObject = map[string]any

const unreadableRule = "unreadable"

// sarifLog returns reports in SARIF 2.1.0. Messages repeat none of the text.
func sarifLog(reports []files.Report) sarifObject {
	root, _ := project.Root(workingFolder())
	rules := map[string]sarifObject{}
	var results []sarifObject
	add := func(path string, f scan.Finding) {
		level := map[scan.Severity]string{scan.Low: "note", scan.Medium: "warning", scan.High: "error", scan.Critical: "error"}[f.Severity]
		rules[f.Rule] = sarifObject{"id": f.Rule, "shortDescription": sarifObject{"text": "Text that " + f.Reason}}
		results = append(results, sarifObject{
			"ruleId": f.Rule, "level": level, "message": sarifObject{"text": "This text " + f.Reason + "."},
			"locations": []sarifObject{{"physicalLocation": sarifObject{
				"artifactLocation": sarifObject{"uri": sarifURI(root, path)}, "region": sarifObject{"startLine": max(f.Line, 1)},
			}}},
			"partialFingerprints": sarifObject{"memmoat/v1": f.Fingerprint},
		})
	}
	for _, report := range reports {
		if report.Problem != "" {
			add(report.Path, scan.Finding{Rule: unreadableRule, Severity: scan.High, Reason: report.Problem, Fingerprint: unreadableRule})
		}
		for _, finding := range report.Findings {
			add(report.Path, finding)
		}
	}
	var described []sarifObject
	for _, id := range slices.Sorted(maps.Keys(rules)) {
		described = append(described, rules[id])
	}
	return sarifObject{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []sarifObject{{"tool": sarifObject{"driver": sarifObject{"name": "memmoat", "version": Version(), "rules": described}}, "results": results}},
	}
}

// sarifURI is relative to the project's root where it can be, as code scanning expects.
func sarifURI(root, path string) string {
	if short, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(short) {
		path = short
	}
	uri := url.URL{Path: filepath.ToSlash(path)}
	if filepath.IsAbs(path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
