# Bash completion for wallprof. It reads commands, options and most choices from --help.
_wallprof() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices help
	if ((COMP_CWORD == 1)); then
		choices=$("$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p')
	else
		help=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null)
		if [[ $word == -* ]]; then
			choices=$(grep -E '^ +-' <<<"$help" | grep -oE -- '--[a-z][a-z-]+')
		elif [[ $before == --fail-on ]]; then
			choices='allocations= bytes= time= allocator-time= first-touch= headline= peak-rss= peak-heap=
				live-heap= page-faults= p99='
			compopt -o nospace 2>/dev/null
		elif [[ $before =~ ^--[a-z-]+$ ]]; then
			choices=$(sed -n "s/.* $before=\([a-z|-]*\) .*/\1/p" <<<"$help" | tr '|' ' ')
		fi
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _wallprof wallprof
