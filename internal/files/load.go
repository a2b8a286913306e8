package files

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"memmoat/internal/agents"
	"memmoat/internal/api"
	"memmoat/internal/project"
)

// LoadAtStart reports the memory files that a client loads when it starts in
// dir. It searches no project, and asking again costs little if nothing changed.
func LoadAtStart(ctx context.Context, conn api.Conn, client agents.Client, conversation, dir string) (api.LoadFilesResult, error) {
	f := newFinder(ctx, dir)
	f.depth = client.ImportDepth
	roots := []string{f.dir, f.root, mainWorkTree(f.root)}
	for _, dir := range slices.Compact([]string{f.root, f.dir}) {
		for _, tree := range f.addClient(client, dir) {
			owner, isNotes := notesOwner(tree)
			switch {
			case isNotes && !slices.ContainsFunc(roots, func(root string) bool { return ownsNotes(root, owner) }):
			case filepath.Base(tree) == "skills":
				f.addSkills(tree)
			default:
				f.addTree(tree, f.treeScope(tree), isDocument)
			}
		}
	}
	f.addAbove()
	return load(ctx, conn, conversation, f.finish())
}

// addSkills adds each skill's first page. The agent reads the others with a tool.
func (f *finder) addSkills(tree string) {
	scope := f.treeScope(tree)
	tree = project.Resolve(tree)
	skills, _ := os.ReadDir(tree) // what cannot be listed, the client cannot load either
	for _, skill := range skills {
		if path := filepath.Join(tree, skill.Name(), "SKILL.md"); skill.IsDir() {
			f.addEntry(path, scope, modeOf(path))
		} else {
			f.addPath(path, scope)
		}
	}
}

// LoadOne reports a file that the agent has read with a tool. If it is no memory
// file, nothing was recorded, and the caller reports it like any other result.
func LoadOne(ctx context.Context, conn api.Conn, conversation, path string) (_ api.LoadFilesResult, isMemory bool, _ error) {
	target := project.Resolve(path)
	if !isDocument(path) || agents.KindOf(path) != agents.MemoryFile {
		known, err := api.Baselines.Do(ctx, conn, api.BaselinesRequest{Paths: []string{target}})
		if err != nil || len(known.Baselines) == 0 || known.Baselines[0].Settings {
			return api.LoadFilesResult{}, false, err
		}
	}
	file := Read(api.Baseline{Path: target})
	if file.SHA256 == "" || file.Problem != "" {
		return api.LoadFilesResult{}, false, nil
	}
	result, err := api.LoadFiles.Do(ctx, conn, api.LoadFilesRequest{Conversation: conversation, Files: []api.File{file}})
	return result, true, err
}

// load sends hashes, and then whatever content the core asks for.
func load(ctx context.Context, conn api.Conn, conversation string, found []Found) (api.LoadFilesResult, error) {
	req := api.LoadFilesRequest{Conversation: conversation}
	index := map[string]int{}
	for i, file := range found {
		req.Files, index[file.Path] = append(req.Files, file.File), i
	}
	// Each round settles a file for good, unless the core is broken.
	for range len(found) + 1 {
		result, err := api.LoadFiles.Do(ctx, conn, req)
		if err != nil || len(result.Wanted) == 0 {
			return result, err
		}
		for _, path := range result.Wanted {
			if i, ok := index[path]; ok {
				req.Files[i] = Read(found[i].Baseline)
			}
		}
	}
	return api.LoadFilesResult{}, api.Errorf(api.Unavailable, "the core keeps asking for memory files that it was sent")
}
