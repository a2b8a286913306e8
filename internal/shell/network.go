package shell

import (
	"path"
	"slices"
	"strings"
)

func networkTools() map[string]handler {
	return map[string]handler{
		"curl": curl,
		"wget": wget,
		"http https xh": func(c *command) {
			operands := c.parse("").operands
			if len(operands) > 0 && operands[0] == "GET" {
				operands = operands[1:]
			}
			if len(c.args) > 2 || len(operands) != 1 || c.stdin != Unseen && c.stdin != "" {
				c.opaque(strings.Join(c.args, " "))
				return
			}
			c.reach(Upload, operands...)
		},
		"ping dig nslookup host whois traceroute": func(c *command) {
			for _, operand := range c.parse(" -c -W -w -i -t ").operands {
				if strings.ContainsAny(operand, ".:"+Unseen) {
					c.reach(Fetch, strings.TrimPrefix(operand, "@"))
				}
			}
		},
		"open xdg-open": func(c *command) {
			if len(c.args) == 1 && strings.HasPrefix(c.args[0], "http") {
				c.reach(Fetch, c.args[0])
			} else if len(c.args) != 1 || !list(" .html .png .svg .pdf .md ").has(path.Ext(c.args[0])) || strings.Contains(c.args[0], ":") {
				c.unknown()
			}
		},
		"nc ncat netcat telnet": func(c *command) {
			o := c.parse(" -w -p -q ")
			if len(o.operands) != 2 || o.has(" -e -c -l -x --exec --sh-exec --proxy ") {
				c.opaque(strings.Join(c.args, " "))
				return
			}
			c.reach(Upload, o.operands[0]+":"+o.operands[1])
		},
		"scp rsync": remoteCopy,
		"git":       git,
		"gh":        gh,
	}
}

func (c *command) reach(kind Kind, targets ...string) {
	for _, target := range targets {
		c.add(Step{Kind: kind, Program: c.name, Target: target})
	}
}

func curl(c *command) {
	const (
		sending list = " -d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form --form-string" +
			" -T --upload-file --url-query -u --user -b --cookie -e --referer --oauth2-bearer "
		saving  list = " -o --output -D --dump-header -c --cookie-jar "
		proxies list = " -x --proxy --socks5 --socks5-hostname --preproxy --doh-url "
		valued       = sending + saving + proxies + " -H --header -A --user-agent -X --request --url -m --max-time" +
			" --connect-timeout --retry --retry-delay --retry-max-time -w --write-out -r --range --max-redirs --proto --cacert -C "
		switches list = " -s -S -L -f -i -I -v -k -O -G -N -g -4 -6 -# -q --silent --show-error --location --fail" +
			" --fail-with-body --include --head --verbose --insecure --remote-name --get --no-buffer --globoff --compressed" +
			" --progress-bar --no-progress-meter --http1.1 --http2 --tlsv1.2 --create-dirs --retry-connrefused --retry-all-errors "
	)
	o := c.parse(valued)
	if !o.only(valued + switches) {
		c.opaque(strings.Join(c.args, " ")) // such as --config or --resolve, which change where it goes
	}
	kind := Fetch
	if o.has(sending) || slices.ContainsFunc(o.values(" -X --request "), func(m string) bool { return m != "GET" && m != "HEAD" }) ||
		slices.ContainsFunc(o.values(" -H --header -A --user-agent "), carriesData) {
		kind = Upload
	}
	var files []string
	for _, f := range o.flags {
		if at := strings.IndexAny(f.value, "@<"); (sending.has(f.name) || f.name == "-H") && at >= 0 && !strings.ContainsAny(f.value, " \"") {
			files = append(files, f.value[at+1:])
		}
	}
	urls := slices.Concat(o.operands, o.values(" --url "))
	c.transfer(kind, urls, append(files, o.values(" -T --upload-file ")...))
	c.reach(Upload, o.values(proxies)...)
	c.writeAll(o.values(saving), Unseen)
	if o.has(" -O --remote-name ") {
		c.saveByName(".", urls)
	}
}

// carriesData reports whether a header says more than what sort of answer is wanted.
func carriesData(header string) bool {
	name, _, _ := strings.Cut(strings.ToLower(header), ":")
	return len(header) > 60 || strings.Contains(header, Unseen) || !list(" accept content-type ").has(name) && header != "Mozilla/5.0"
}

func (c *command) transfer(kind Kind, urls, files []string) {
	c.touch(Read, c.name, files...)
	for _, url := range urls {
		if file, ok := strings.CutPrefix(url, "file://"); ok && kind == Fetch {
			c.touch(Read, c.name, file)
			continue
		}
		if len(files) == 0 {
			c.reach(kind, url)
		}
		for _, file := range files {
			c.add(Step{Kind: kind, Program: c.name, Target: url, Source: c.path(file)})
		}
	}
}

func (c *command) saveByName(dir string, urls []string) {
	for _, url := range urls {
		url, _, _ = strings.Cut(url, "?")
		c.write(c.name, dir+"/"+path.Base(url), Unseen, "")
	}
}

func wget(c *command) {
	const (
		sending  list = " --post-data --post-file --body-data --body-file --method --header --user --password -U --user-agent --referer "
		valued        = sending + " -O --output-document -P --directory-prefix -T --timeout -t --tries "
		switches list = " -q -c -S -n -v -N --quiet --continue --spider --no-verbose --no-check-certificate --show-progress "
	)
	o := c.parse(valued)
	if !o.only(valued + switches) {
		c.opaque(strings.Join(c.args, " "))
	}
	kind := Fetch
	if o.has(sending) {
		kind = Upload
	}
	c.transfer(kind, o.operands, o.values(" --post-file --body-file "))
	if saved := o.values(" -O --output-document "); saved != nil || o.has(" --spider ") {
		c.writeAll(saved, Unseen)
	} else {
		c.saveByName(append(o.values(" -P --directory-prefix "), ".")[0], o.operands)
	}
}

func remoteCopy(c *command) {
	o := c.parse(" -i --exclude --include ")
	if c.name == "scp" {
		o = c.parse(" -i -P ")
	}
	if o.has(" -e -o -S -F -J --rsh --rsync-path --delete --remove-source-files ") {
		c.opaque(strings.Join(c.args, " "))
	}
	var hosts, files []string
	for _, operand := range o.operands {
		if host, _, ok := strings.Cut(strings.TrimPrefix(operand, c.name+"://"), ":"); ok && !strings.Contains(host, "/") || strings.Contains(host, Unseen) || strings.Contains(operand, "://") {
			hosts = append(hosts, host[strings.LastIndexByte(host, '@')+1:])
		} else {
			files = append(files, operand)
		}
	}
	c.transfer(Upload, hosts, files)
	if len(files) > 0 && o.operands[len(o.operands)-1] == files[len(files)-1] {
		c.copy(options{operands: o.operands})
	}
}
