resource "google_monitoring_alert_policy" "dead_letters" {
  project               = var.project
  display_name          = "Junban ${var.stage}: dead letters"
  combiner              = "OR"
  notification_channels = var.alert_channels

  conditions {
    display_name = "A message could not be delivered"

    condition_threshold {
      filter = join(" AND ", [
        "metric.type = \"pubsub.googleapis.com/subscription/num_undelivered_messages\"",
        "resource.type = \"pubsub_subscription\"",
        "resource.labels.subscription_id = \"${google_pubsub_subscription.dead_letters.name}\"",
      ])
      comparison      = "COMPARISON_GT"
      threshold_value = 0
      duration        = "0s"

      aggregations {
        alignment_period   = "300s"
        per_series_aligner = "ALIGN_MAX"
      }
    }
  }

  documentation {
    content = "Run `junban doctor`, then pull the messages from the subscription ${google_pubsub_subscription.dead_letters.name}. If one is a file's arrival or comes from your own topic, its run has not started."
  }
}

resource "google_logging_metric" "ticks" {
  project = var.project
  name    = "${local.name}-ticks"
  filter = join(" AND ", [
    "resource.type = \"cloud_run_revision\"",
    "resource.labels.service_name = \"${google_cloud_run_v2_service.this["orchestrator"].name}\"",
    "httpRequest.requestUrl = \"${google_cloud_scheduler_job.tick.http_target[0].uri}\"",
    "httpRequest.status = 200",
  ])
}

resource "google_monitoring_alert_policy" "silent_tick" {
  project               = var.project
  display_name          = "Junban ${var.stage}: the tick is silent"
  combiner              = "OR"
  notification_channels = var.alert_channels

  conditions {
    display_name = "No tick has succeeded for 10 minutes"

    condition_threshold {
      filter                  = "metric.type = \"logging.googleapis.com/user/${google_logging_metric.ticks.name}\" AND resource.type = \"cloud_run_revision\""
      comparison              = "COMPARISON_LT"
      threshold_value         = 1
      duration                = "300s"
      evaluation_missing_data = "EVALUATION_MISSING_DATA_ACTIVE"

      # Summed over revisions, since one that has been replaced is rightly silent.
      aggregations {
        alignment_period     = "300s"
        per_series_aligner   = "ALIGN_SUM"
        cross_series_reducer = "REDUCE_SUM"
      }
    }
  }

  documentation {
    content = "No schedule starts until the Cloud Scheduler job ${google_cloud_scheduler_job.tick.name} succeeds again. The missed slots then run. `junban doctor` says what to check."
  }
}
