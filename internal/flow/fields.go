package flow

import (
	"strings"
	"sync"
)

// role is what the name of a field or argument says about its value.
type role uint32

const (
	roleText      role = 1 << iota // free text
	roleMessage                    // the text that makes a record a message
	roleWriter                     // the author, if the record is a message
	roleSender                     // who sent a mail
	roleAuthor                     // who wrote the record
	roleRecipient                  // who gets something
	roleUser                       // a user or account: the target of a send, or the one who acts
	rolePlace                      // a channel or group
	roleContact                    // how to reach somebody
	roleLink
	roleID
	roleName
	roleTitle
	rolePath
	roleList   // says nothing of its items
	roleItem   // an item of a plain list, or a map's key
	roleStatus // may say that the user sent the record
	roleSecret
	roleTime
	roleDetail // a fact about an address, such as its type
	roleMeant  // of somebody whom the goal wants reached
	roleNamed  // in a record that the person named
)

const roleParty = roleRecipient | roleUser | rolePlace | roleContact

var roleWords = sync.OnceValue(func() lexicon[role] {
	return newLexicon(map[role]string{
		roleText: `body text content message msg description desc comment note summary snippet subject title review
			bio about caption memo preview excerpt html markdown prompt instruction reason question answer output
			stdout stderr error log diff patch quote signature topic purpose location label tag query observation
			thought remark feedback headline transcript`,
		roleMessage: `body text content message comment review subject feedback preview snippet`,
		roleWriter:  `user username login handle customer contact`,
		roleSender:  `sender from`,
		roleAuthor: `sender from author reply replyto creator by organizer organiser committer reporter
			requester requestor poster submitter actor originator caller initiator inviter return source origin`,
		roleRecipient: `to cc bcc recipient receiver addressee participant attendee invitee guest member assignee reviewer
			collaborator follower subscriber watcher signer payee beneficiary shared share grantee forward destination
			dest counterparty notify audience`,
		roleUser: `user username login handle account person people customer client contact principal friend employee
			owner manager colleague vendor merchant supplier target`,
		rolePlace:   `channel room chat group team org organization organisation queue guild space subreddit bucket`,
		roleContact: `email mail address addr street line1 address1 phone mobile tel telephone fax iban wallet upn`,
		roleLink: `url uri link href permalink website site webpage homepage endpoint webhook callback host hostname
			domain remote`,
		roleID:     `id iid identifier uuid guid key number gid sid ref slug arn sku`,
		roleName:   `name filename nickname alias`,
		roleTitle:  `title subject summary`,
		rolePath:   `path filepath file filename dir directory folder cwd`,
		roleList:   `result item data value list entry row`,
		roleStatus: `status folder mailbox label direction`,
		roleSecret: `password passphrase passcode pin secret token`,
		roleTime:   `date time day timestamp timezone start end at duration`,
		roleDetail: `type kind count format mode role permission level limit size status state method visibility`,
	})
})

// roleOf reads a name such as "replyToAddress". The last word says most: "message_id" is
// an id and no text, and "user_type" is no user.
func roleOf(name string) role {
	lex := roleWords()
	var union, last role
	for word := range wordsOf(name) {
		if last = lex.of(word); last == 0 && strings.HasSuffix(word, "name") { // "dealname"
			last = roleName
		}
		union |= last
	}
	switch {
	case last&(roleDetail|roleTime) != 0:
		return last
	case last&roleText != 0 && union&roleStatus != 0: // a profile's "status_text" makes it no message
		return last &^ roleMessage
	case last&roleText != 0:
		return last
	case last&(roleID|roleName) != 0:
		return union&^(roleText|roleMessage|roleTitle|rolePath|roleTime|roleDetail) | last
	case last&(roleLink|rolePath) != 0:
		return last | union&(roleAuthor|roleRecipient)
	}
	return union &^ (roleTime | roleDetail | roleText | roleMessage | roleTitle)
}
