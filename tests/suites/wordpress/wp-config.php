<?php
define('DB_HOST', 'localhost:' . dirname(__DIR__) . '/database.sock');
define('DB_NAME', 'test');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
$table_prefix = 'wp_';

define('WP_HOME', 'http://site.test');
define('WP_SITEURL', WP_HOME);

// Nothing leaves the machine. WP_HTTP_BLOCK_EXTERNAL would still let WordPress look up its own name.
define('DISABLE_WP_CRON', true);
require_once ABSPATH . 'wp-includes/plugin.php';
add_filter('pre_http_request', fn() => new WP_Error('offline', 'This site makes no requests.'));
add_filter('pre_wp_mail', fn() => true);

require_once ABSPATH . 'wp-settings.php';
