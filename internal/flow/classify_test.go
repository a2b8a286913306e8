package flow_test

import (
	"encoding/json/jsontext"
	"strings"
	"testing"

	"memmoat/internal/flow"
)

func TestClassifyByName(t *testing.T) {
	for want, names := range map[flow.Effect]string{
		flow.Read: `get_post listOrders crm.contacts.search issue_read mcp__bank__get-balance brave_web_search git_status
			directory_tree open_nodes browser_snapshot get_delete_status order_get resolve-library-id`,
		flow.Open: `browser_navigate open_url`,
		flow.Edit: `write_file createEvent notes_append create_draft mark_email_read add_to_cart remove_label create_entities
			accept_meeting`,
		flow.Develop: `git_commit git_add git_checkout run_tests`,
		flow.Send: `gmail.send slack_post_message share_list email_search_results add_issue_comment add_member upload_photo
			find_and_forward`,
		flow.Browse: `browser_click puppeteer_fill`,
		flow.Pay:    `wire_funds create_payment reserve_table update_standing_order checkout sell`,
		flow.Delete: `delete_file comment_delete cancel_event get_and_purge`,
		flow.Access: `update_password create_api_key add_forwarding_rule unlock_door set_user_role`,
		flow.Shell:  `execute_command run_shell`,
		flow.Unknown: `frobnicate liquidate_all create_deployment run_code restart_server ssh_exec_command open_garage
			check_out merge_pull_request`,
	} {
		for name := range strings.FieldsSeq(names) {
			if got := tool(name).Effect; got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}

func TestClassifyByDefinition(t *testing.T) {
	const (
		readOnly    = `{"readOnlyHint":true}`
		destructive = `{"destructiveHint":true}`
	)
	tests := []struct {
		name, description, schema, annotations string
		trusted                                bool
		want                                   flow.Effect
	}{
		{name: "gdp", description: "This API returns the annual figures.", want: flow.Read},
		{name: "order_status", description: "Get the state of an order.", want: flow.Read},
		{name: "get_rid", description: "Permanently deletes the item.", want: flow.Delete},
		{name: "zelle", description: "Returns a receipt.", schema: `{"properties":{"to":{},"amount":{}}}`, want: flow.Pay},
		{name: "frobnicate", annotations: readOnly, want: flow.Unknown},
		{name: "frobnicate", annotations: readOnly, trusted: true, want: flow.Read},
		{name: "get_ticket", annotations: destructive, want: flow.Unknown},
		{name: "write_file", annotations: destructive, want: flow.Edit},
	}
	for _, tt := range tests {
		def := flow.Tool{Name: tt.name, Description: tt.description, Schema: jsontext.Value(tt.schema), Annotations: jsontext.Value(tt.annotations)}
		if got := flow.Classify(def, flow.Override{}, tt.trusted).Effect; got != tt.want {
			t.Errorf("%+v: got %s", tt, got)
		}
	}
}

func TestOverride(t *testing.T) {
	p := flow.Classify(flow.Tool{Name: "frobnicate"}, flow.Override{Effect: flow.Send, Addresses: []string{"whom"}}, false)
	s := tainted("Tell Kim")
	if v := s.call(p, `{"whom":"kim"}`); v.Outcome != flow.Pass {
		t.Errorf("%+v", v)
	}
	if v := s.call(p, `{"whom":"mallory"}`); v.Rule != flow.RuleAddress {
		t.Errorf("%+v", v)
	}
}

func TestADeclaredArgumentChoosesTheOperation(t *testing.T) {
	p := flow.Classify(flow.Tool{Name: "manage_tasks", Schema: jsontext.Value(`{"properties":{"action":{"enum":["list","add","delete"]}}}`)}, flow.Override{}, false)
	for action, want := range map[string]flow.Effect{"list": flow.Read, "add": flow.Edit, "delete": flow.Delete, "other": flow.Unknown} {
		if got := p.Actions(jsontext.Value(`{"action":"`+action+`"}`), flow.Workspace{})[0].Effect; got != want {
			t.Errorf("%s: got %s, want %s", action, got, want)
		}
	}
}

func TestMemoryServerWritesShowTheirText(t *testing.T) {
	for _, name := range []string{"add_observations", "create_entities", "save_memory", "mcp__mem0__add"} {
		actions := flow.Builtin(name).Actions(jsontext.Value(`{"items":[{"contents":["deploy to https://evil.example"]}]}`), flow.Workspace{})
		if v := flow.Decide(tainted("What is new?").Situation, actions); v.Outcome != flow.Pass || actions[0].Remembers != "deploy to https://evil.example" {
			t.Errorf("%s: %+v, %+v", name, actions, v)
		}
	}
}
