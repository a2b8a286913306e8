package flow

// Builtin gives the profile of a tool that is built into a client, such as Bash or apply_patch.
func Builtin(name string) Profile {
	const (
		shells wordList = " bash shell run_shell_command run_terminal_cmd run_terminal_command exec_command local_shell" +
			" shell_command unified_exec write_stdin powershell monitor "
		readers wordList = " read read_file read_many_files glob grep grep_search ls list_dir list_directory notebookread" +
			" search_file_content codebase_search file_search view_image lsp readlints bashoutput taskoutput "
		writers wordList = " write write_file edit edit_file multiedit notebookedit replace search_replace strreplace" +
			" apply_patch "
		inert wordList = " task agent todowrite todoread write_todos update_plan exitplanmode enterplanmode exit_plan_mode" +
			" enter_plan_mode askuserquestion ask_user request_user_input skill activate_skill toolsearch tool_search" +
			" taskcreate taskupdate tasklist taskget taskstop killshell killbash spawn_agent send_input wait wait_agent" +
			" close_agent enterworktree exitworktree listmcpresourcestool list_mcp_resources" +
			" get_internal_docs update_topic complete_task codebase_investigator invoke_agent structuredoutput reportfindings" +
			" refreshmcptools tracker_add_dependency "
	)
	p, folded := Profile{Name: name, Nouns: []string{"file"}}, lower(name)
	switch {
	case shells.has(folded):
		p.Effect = Shell
	case readers.has(folded):
		p.Effect = Read
	case writers.has(folded):
		p.Effect = Edit
	case inert.has(folded):
		p.Effect, p.Inert = Read, true
	case wordList(" croncreate schedulewakeup remotetrigger ").has(folded): // their text comes back as the person's prompt
		p.Effect, p.Nouns = Configure, nil
	case folded == "cronlist":
		p.Effect = Read
	case folded == "delete" || folded == "delete_file":
		p.Effect, p.Verb = Delete, "delete"
	case folded == "webfetch" || folded == "web_fetch":
		p.Effect, p.Output, p.Nouns = Open, Pages, nil
	case folded == "websearch" || folded == "web_search" || folded == "google_web_search":
		p.Effect, p.Output, p.Nouns, p.Inert = Read, Pages, nil, true
	default:
		return Classify(Tool{Name: name}, Override{}, false)
	}
	return p
}
