variable "instance_type" {
  default = "t3.micro"
}
