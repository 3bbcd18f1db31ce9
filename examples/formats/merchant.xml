<?xml version="1.0"?>
<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0">
<channel>
<title>A made-up shop</title>
<item>
 <g:id>101-S</g:id>
 <g:item_group_id>101</g:item_group_id>
 <title>White V-Neck Tee</title>
 <g:product_type>Tops</g:product_type>
 <g:price>19.50 EUR</g:price>
</item>
<item>
 <g:id>101-M</g:id>
 <g:item_group_id>101</g:item_group_id>
 <title>White V-Neck Tee</title>
 <g:product_type>Tops</g:product_type>
 <g:price>19.50 EUR</g:price>
</item>
<item>
 <g:id>102-S</g:id>
 <g:item_group_id>102</g:item_group_id>
 <title>White V-Neck Tee</title>
 <g:product_type>Tops</g:product_type>
 <g:price>19.50 EUR</g:price>
</item>
<item>
 <g:id>102-M</g:id>
 <g:item_group_id>102</g:item_group_id>
 <title>White V-Neck Tee</title>
 <g:product_type>Tops</g:product_type>
 <g:price>19.50 EUR</g:price>
</item>
<item>
 <g:id>103-S</g:id>
 <g:item_group_id>103</g:item_group_id>
 <title>Men's Oxford Shirt</title>
 <g:product_type>Shirts</g:product_type>
 <g:price>19.50 EUR</g:price>
</item>
<item>
 <g:id>103-M</g:id>
 <g:item_group_id>103</g:item_group_id>
 <title>Men's Oxford Shirt</title>
 <g:product_type>Shirts</g:product_type>
 <g:price>19.50 EUR</g:price>
</item>
<item>
 <g:id>104-S</g:id>
 <g:item_group_id>104</g:item_group_id>
 <title>Linen Dress</title>
 <g:product_type>Summer</g:product_type>
 <g:price>19.50 EUR</g:price>
</item>
<item>
 <g:id>104-M</g:id>
 <g:item_group_id>104</g:item_group_id>
 <title>Linen Dress</title>
 <g:product_type>Summer</g:product_type>
 <g:price>19.50 EUR</g:price>
</item>
<item>
 <g:id>105-S</g:id>
 <g:item_group_id>105</g:item_group_id>
 <title>Canvas Tote</title>
 <g:product_type>Bags</g:product_type>
 <g:price>19.50 EUR</g:price>
</item>
<item>
 <g:id>105-M</g:id>
 <g:item_group_id>105</g:item_group_id>
 <title>Canvas Tote</title>
 <g:product_type>Bags</g:product_type>
 <g:price>19.50 EUR</g:price>
</item>
<item>
 <g:id>106-S</g:id>
 <g:item_group_id>106</g:item_group_id>
 <title>Wool Scarf</title>
 <g:product_type>Accessories</g:product_type>
 <g:price>19.50 EUR</g:price>
</item>
<item>
 <g:id>106-M</g:id>
 <g:item_group_id>106</g:item_group_id>
 <title>Wool Scarf</title>
 <g:product_type>Accessories</g:product_type>
 <g:price>19.50 EUR</g:price>
</item>
</channel>
</rss>
