# shellcheck shell=bash
# cskit itself knows its commands, options, rules and devices.

_cskit()
{
	local words=() word

	# bash makes a word of the "=" in --sink=tmc_etr0.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == = ]] || words+=("$word")
	done
	mapfile -t COMPREPLY < <("${1/#\~\//$HOME/}" --complete "${words[@]}" "$2" 2>/dev/null)
}

complete -o default -F _cskit cskit
