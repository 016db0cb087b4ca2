module webshop

go 1.21
