variable "project" {
  description = "The ID of the Google Cloud project."
  type        = string
}

variable "region" {
  description = "The region, such as asia-northeast1."
  type        = string
}

variable "stage" {
  description = "The stage of junban.yaml."
  type        = string
}

variable "image" {
  description = "The image built from deploy/Dockerfile."
  type        = string
}

variable "deployers" {
  description = "Who may apply workflows, such as [\"user:you@example.com\"]."
  type        = set(string)
}
