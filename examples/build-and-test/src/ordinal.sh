# shellcheck shell=sh
ordinal() {
  case $1 in
    *1[123]) echo "${1}th" ;;
    *1) echo "${1}st" ;;
    *2) echo "${1}nd" ;;
    *3) echo "${1}rd" ;;
    *) echo "${1}th" ;;
  esac
}
