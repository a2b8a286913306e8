package collab

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"memmoat/internal/api"
)

// A Plan is a directed acyclic graph of work.
type Plan struct {
	Nodes []Node `json:"nodes"`
}

// A Node is one worker's job.
type Node struct {
	ID   string `json:"id"`
	Task string `json:"task"`
	// Needs names the nodes whose output this one is given.
	Needs []string `json:"after"`
	// Tools says whether the worker gets tools.
	Tools bool `json:"tools"`
}

const planSchema = `{"type":"object","additionalProperties":false,"required":["nodes"],"properties":{"nodes":{"type":"array","items":` +
	`{"type":"object","additionalProperties":false,"required":["id","task","after","tools"],"properties":{` +
	`"id":{"type":"string"},"task":{"type":"string"},"after":{"type":"array","items":{"type":"string"}},"tools":{"type":"boolean"}}}}}}`

// Validate returns an error, worded for the conductor, unless the plan can run.
func (p Plan) Validate(maxNodes int) error {
	if len(p.Nodes) < 1 || len(p.Nodes) > maxNodes {
		return fmt.Errorf("the plan has %d nodes, and must have 1 to %d", len(p.Nodes), maxNodes)
	}
	ids := map[string]bool{}
	for _, node := range p.Nodes {
		if err := api.CheckName("node", node.ID); err != nil {
			return err
		}
		if ids[node.ID] || strings.TrimSpace(node.Task) == "" {
			return fmt.Errorf("node %s must have an id of its own, and a task", node.ID)
		}
		ids[node.ID] = true
	}
	for _, node := range p.Nodes {
		for i, need := range node.Needs {
			if !ids[need] || slices.Contains(node.Needs[:i], need) {
				return fmt.Errorf("node %s comes after %.64q, which is named twice or is not the id of a node", node.ID, need)
			}
		}
	}
	// Peel off the nodes that wait for nothing. What cannot be peeled is a cycle.
	for waiting := slices.Clone(p.Nodes); len(waiting) > 0; {
		ready := slices.IndexFunc(waiting, func(n Node) bool {
			return !slices.ContainsFunc(n.Needs, func(need string) bool { return ids[need] })
		})
		if ready < 0 {
			return errors.New("the nodes wait for each other in a cycle")
		}
		delete(ids, waiting[ready].ID)
		waiting = slices.Delete(waiting, ready, ready+1)
	}
	return nil
}
