package flow

func (ws Workspace) shellActions(tool string, _ arguments) []Action {
	return []Action{{Effect: Unknown, What: tool}}
}
