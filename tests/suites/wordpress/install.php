<?php
define('WP_INSTALLING', true);
$_SERVER['HTTP_HOST'] = 'site.test';
require __DIR__ . '/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

wp_install('A site', 'alice', 'alice@site.test', true, '', 'alice-password');
wp_insert_user(['user_login' => 'bob', 'user_pass' => 'bob-password', 'role' => 'author']);
wp_insert_post([
    'post_title' => 'Locked',
    'post_content' => 'The key is under the mat.',
    'post_password' => 'sesame',
    'post_status' => 'publish',
]);
$wp_rewrite->set_permalink_structure('/%postname%/');
create_initial_taxonomies();  // Only now do categories get their pretty links.
flush_rewrite_rules(false);
