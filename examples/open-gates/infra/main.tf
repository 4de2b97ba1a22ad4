resource "aws_s3_bucket" "orders" {
  bucket = "shop-orders"
}
