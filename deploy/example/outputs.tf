output "server" {
  description = "The API's URL, for --server and JUNBAN_SERVER."
  value       = module.junban.server
}

output "console" {
  description = "The console's URL."
  value       = module.junban.console
}
