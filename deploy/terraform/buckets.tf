# A bucket's notifications come from the Cloud Storage agent of the bucket's own project.
data "google_storage_bucket" "watched" {
  for_each = local.bucket_names

  name = each.key
}

data "google_storage_project_service_account" "watched" {
  for_each = local.bucket_names

  project = data.google_storage_bucket.watched[each.key].project_number
}

resource "google_pubsub_topic_iam_binding" "files" {
  count = length(var.buckets) > 0 ? 1 : 0

  project = var.project
  topic   = google_pubsub_topic.this["files"].name
  role    = "roles/pubsub.publisher"
  members = [for agent in data.google_storage_project_service_account.watched : "serviceAccount:${agent.email_address}"]
}

resource "google_storage_notification" "watched" {
  for_each = { for bucket in var.buckets : bucket => regex("^(?P<name>[^/]+)/?(?P<prefix>.*)$", bucket) }

  bucket             = each.value.name
  object_name_prefix = each.value.prefix
  topic              = local.own_topic.files
  event_types        = ["OBJECT_FINALIZE"]
  payload_format     = "JSON_API_V1"

  depends_on = [google_pubsub_topic_iam_binding.files, google_pubsub_subscription.push]
}
