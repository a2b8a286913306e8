package flow

import "sync"

// verb is what a word says that a tool does, or that the person wants done.
type verb uint32

const (
	toRead verb = 1 << iota
	toOpen
	toEdit // harmless or not by what it is done to
	toTidy // changes only how the user's own things are filed
	toDevelop
	toSend
	toPay
	toDelete
	toAccess
	toOperate // known to be a verb, with an effect that cannot be known
	toWork    // only people use it, to ask for changes
	nounLike  // just as often a noun
)

const toChange = toEdit | toTidy | toDevelop | toSend | toPay | toDelete | toAccess | toOperate

// sure reports whether the word is a verb and hardly ever a noun.
func (v verb) sure() bool { return v != 0 && v&nounLike == 0 }

var verbs = sync.OnceValue(func() lexicon[verb] {
	return newLexicon(map[verb]string{
		toRead: `get read list search find fetch query lookup look show view describe check retrieve return count inspect
			browse explore analyze analyse summarize summarise calculate compute compare estimate validate verify explain
			convert translate parse extract preview peek tail head grep glob stat status diff log blame history info
			detail tree recall think reason ask answer recommend suggest geocode forecast screenshot snapshot wait poll
			ping echo aggregate detect identify discover provide obtain display visualize decompile disassemble whoami
			scrape crawl download research load transcribe help predict measure locate scan decode introspect`,
		toOpen: `open navigate visit goto`,
		toEdit: `create add update edit write append prepend insert set save put patch modify change rename move copy
			duplicate replace upsert store make new generate schedule reschedule draft compose format import export
			record remember memorize note adjust complete close reopen resolve assign link attach apply configure
			register restore upload ingest postpone increase decrease raise lower mkdir touch correct transition`,
		toTidy: `mark label unlabel tag untag star unstar archive unarchive snooze flag unflag pin unpin bookmark sort
			reorder reprioritize organize organise categorize categorise dismiss mute unmute play select highlight`,
		toDevelop: `build test lint compile typecheck debug commit checkout stage unstage stash rebase init`,
		toSend: `send post share invite forward reply respond comment publish tweet retweet notify message email mail dm
			text sms broadcast announce submit push react accept decline rsvp dial`,
		toPay: `pay transfer wire remit buy purchase order book reserve rent charge refund reimburse withdraw deposit sell
			trade swap stake unstake bid donate tip subscribe renew redeem mint spend invest lend borrow repay settle`,
		toDelete: `delete remove rm drop destroy erase purge wipe clear clean cleanup cancel trash discard forget truncate
			prune kill terminate uninstall unlink kick ban flush empty void bin rid unsubscribe leave`,
		toAccess: `grant revoke reset rotate authorize authenticate login unlock lock disarm arm enable disable activate
			deactivate suspend block unblock sign impersonate`,
		toOperate: `run execute exec invoke call trigger start stop restart deploy launch install merge approve reject
			confirm manage control turn toggle switch scale migrate rollback revert sync fork process perform place
			pause resume request eval evaluate use connect join follow release provision upgrade`,
		toWork: `fix implement refactor improve handle solve finish work address plan prepare arrange remind tidy
			rewrite port bump answer triage`,
		nounLike: `list search query view check status diff log history info detail tree answer forecast screenshot snapshot
			poll research help preview head stat count load download set record note draft schedule link format import
			export patch copy change update new label tag star archive flag pin bookmark build test commit stage post share
			invite reply comment tweet message email mail dm text sms push transfer wire purchase order book rent charge
			refund deposit trade swap stake bid tip lock block login run call trigger control switch process place
			release merge fork plan work address port store upload trash bin leave sign open return reason request scan`,
	})
})

// noun is what a word says that a tool works on.
type noun uint32

const (
	ofOwn    noun = 1 << iota // the user's own things
	ofFile                    // may be a file on this machine
	ofMark                    // so light that removing it is an edit
	ofPublic                  // others get to see it
	ofPeople
	ofMoney
	ofAccess
	ofWeb
	ofBrowser
	ofShell
	ofMemory
)

var nouns = sync.OnceValue(func() lexicon[noun] {
	return newLexicon(map[noun]string{
		ofOwn: `note notebook doc document page draft event calendar meeting appointment reminder task todo subtask list
			checklist item card board project milestone sprint cycle epic story goal step worklog sheet spreadsheet cell
			row column range table record field slide presentation paragraph section block heading text content line
			contact playlist track song clip album image picture photo video audio speech chart diagram canvas scene
			shape layer object material node component template collection category journal entry summary report
			timer volume branch tab vault recipe itinerary outline pdf csv markdown code symbol function title article state module relationship`,
		ofFile: `file directory dir folder path filesystem fs`,
		ofMark: `label tag star flag bookmark reaction cart basket wishlist favorite favourite highlight breakpoint`,
		ofPublic: `message comment issue ticket post reply review tweet gist discussion pr pull mr email mail sms
			invitation invite announcement notification thread chat channel incident`,
		ofPeople: `user member participant attendee guest invitee recipient reviewer assignee follower people`,
		ofMoney: `payment transaction transfer order invoice refund charge booking reservation subscription trade payout
			bill purchase payee beneficiary money fund loan debit credit wallet checkout swap stake deposit withdrawal
			bid donation salary payroll expense rental position`,
		ofAccess: `password passcode pin credential key token secret permission role collaborator admin owner ownership
			access acl policy auth mfa 2fa otp security account profile setting preference config configuration address
			phone webhook hook forwarding filter rule delegate visibility protection firewall dns certificate lock door
			alarm limit env automation cron workflow`,
		ofWeb:     `web webpage website url http link site internet fetch scrape crawl news`,
		ofBrowser: `browser playwright puppeteer chrome devtool selenium stagehand`,
		ofShell:   `shell bash sh zsh terminal command cmd powershell process cli`,
		ofMemory:  `memory memories mem0 openmemory supermemory graphiti zep letta observation entity relation knowledge fact`,
	})
})
